import { describe, expect, test } from 'vitest';
import { campaignModel } from '../../src/kinds/campaign/model/index.ts';
import { formatCurrentDetails, formatStepSummary } from '../../src/workflows/summaries.ts';
import {
  createBlockedReport,
  createFailedReport,
  createReworkReport,
  createScriptedRun,
} from '../runtime/reports/scripted-run.ts';

/** Runs a campaign in which each step kind gets its `reports` in order, and then succeeds. */
async function runCampaign(reports, options = {}) {
  const summaries: string[] = [];
  const run = createScriptedRun({ ...options, script: (step) => reports[step.kind]?.shift() });
  run.listener = ({ type, step }) => {
    if (type === 'step_started') summaries.push(formatStepSummary(run.record.model, run.record.state, step));
  };
  await run.play();
  const taskSummaries = summaries.filter((summary) => summary.startsWith('T001'));
  return { summaries, taskSummaries, details: formatCurrentDetails(campaignModel, 'cache', run.record.state) };
}

describe('formatStepSummary', () => {
  test('names the failed check or the rework on the step that corrects it, and on no later step', async () => {
    const { taskSummaries } = await runCampaign({
      check: [createFailedReport('1 failed')],
      review: [createReworkReport('Add a test')],
    });
    expect(taskSummaries).toEqual([
      'T001 execute (claude)',
      'T001 check',
      'T001 debug (claude) after failed checks',
      'T001 check',
      'T001 review (codex)',
      'T001 execute (claude) for rework',
      'T001 check',
      'T001 review (codex)',
    ]);
  });

  test('keeps the cause when the corrective step is interrupted', async () => {
    const lost = { outcome: { result: 'lost' } };
    const { taskSummaries } = await runCampaign({ check: [createFailedReport('1 failed')], debug: [lost] });
    expect(taskSummaries.filter((summary) => summary.endsWith('after failed checks'))).toHaveLength(2);
  });

  test('distinguishes a failed agent from a failed check', async () => {
    const { taskSummaries } = await runCampaign({ execute: [createFailedReport('Exit code 1')] });
    expect(taskSummaries[1]).toBe('T001 debug (claude) after a failed attempt');
  });

  test.each([
    ['conflict', 'after a merge conflict'],
    ['checks', 'after failed merge checks'],
  ])('names a merge that was rejected for %s', async (why, expected) => {
    const returned = [{ task: 'T001', base: 'b'.repeat(40), commit: 'c'.repeat(40), why, note: 'Rejected' }];
    const { taskSummaries } = await runCampaign({ merge: [{ outcome: { result: 'done', returned } }] });
    expect(taskSummaries).toContain(`T001 execute (claude) ${expected}`);
  });

  test('names the rework of a plan', async () => {
    const { summaries } = await runCampaign({ plan_review: [createReworkReport('Too vague')] });
    expect(summaries.filter((summary) => summary.startsWith('plan (claude)'))).toEqual([
      'plan (claude)',
      'plan (claude) for rework',
    ]);
  });
});

describe('formatCurrentDetails', () => {
  test('starts with a hold and its command', async () => {
    const { details } = await runCampaign({}, { approvePlan: true });
    expect(details).toMatch(/^\*\*Needs a person\*\*\n\n- The plan is waiting for your approval/);
    expect(details).toContain('`codearmy approve cache`');
  });

  test("starts with a blocked task, without the agent's question", async () => {
    const { details } = await runCampaign({
      execute: [createBlockedReport('private')],
      debug: [createBlockedReport('private')],
    });
    expect(details).toMatch(/^\*\*Needs a person\*\*\n\n- T001 is blocked/);
    expect(details).not.toContain('private');
  });

  test('starts with the status if nothing needs a person', async () => {
    const { details } = await runCampaign({ review: ['hang'] });
    expect(details).toMatch(/^\*\*running\*\*/);
  });
});
