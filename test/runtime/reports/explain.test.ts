import { expect, test } from 'vitest';
import {
  formatCost,
  formatRunDetails,
  formatRunStatusReason,
  formatTaskStatusReason,
} from '../../../src/engine/explain.ts';
import { getSuggestedCommands } from '../../../src/engine/suggested-commands.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import {
  createBlockedReport,
  createFailedReport,
  createPlan,
  createPlanTask,
  createReworkReport,
  createScriptedRun,
  START_TIME_MS,
} from './scripted-run.ts';

const scriptStep = (kind, report) => (step) => (step.kind === kind ? report : undefined);

test.each([
  [
    'failing baseline checks',
    { script: scriptStep('baseline', createFailedReport('npm test failed')) },
    /fail on the base: npm test/,
    'resume cache',
  ],
  [
    'questions',
    { script: scriptStep('plan', { outcome: { result: 'questions' } }) },
    /has questions/,
    'answer cache "…"',
  ],
  ['approval', { approvePlan: true }, /your approval/, 'approve cache'],
  [
    'a rejected plan',
    { script: scriptStep('plan_review', createReworkReport('Too vague')) },
    /Too vague/,
    'answer cache "…"',
  ],
  [
    'a refusal',
    { script: scriptStep('plan', { outcome: { result: 'refused', note: 'Log in' } }) },
    /Log in/,
    'resume cache',
  ],
  ['failures', { script: scriptStep('check', createFailedReport('Red')) }, /T001 is blocked.*Red/, 'retry cache T001'],
  [
    "an agent's question",
    { script: (step) => (step.task ? createBlockedReport('Which key?') : undefined) },
    /Which key/,
    'answer cache "…" --task T001',
  ],
])(
  'a run stopped by %s gives the reason, and its first suggested command resumes it',
  async (_, options, reason, command) => {
    const run = await createScriptedRun(options).play();
    const { state } = run.record;
    expect(formatRunStatusReason(state, 'en', START_TIME_MS)).toMatch(reason);
    expect(formatRunStatusReason(state, 'zh', START_TIME_MS)).toMatch(/\p{Script=Han}/u);
    expect(getSuggestedCommands(campaignModel, state, 'cache')[0]).toBe(`codearmy ${command}`);
    await run.control(command.split(' ')[0], { task: command.match(/T001/)?.[0] });
    expect(formatRunStatusReason(state, 'en', START_TIME_MS)).toBeNull();
  },
);

test('an exceeded budget reports its amounts and suggests a larger one', async () => {
  const { state } = (await createScriptedRun({ config: { budget: { usd: 0.4 } } }).play()).record;
  expect(formatRunStatusReason(state, 'en', START_TIME_MS)).toBe('The budget is spent: $0.50 of $0.40');
  expect(getSuggestedCommands(campaignModel, state, 'cache')).toEqual(['codearmy resume cache --budget 1']);
});

test('a usage limit is reported with its reset time until it expires', async () => {
  const until = Date.parse('2030-01-02T08:00:00Z');
  const { state } = (
    await createScriptedRun({ script: scriptStep('review', { outcome: { result: 'limited', until } }) }).play()
  ).record;
  expect(formatRunStatusReason(state, 'en', START_TIME_MS)).toBe('Waiting for codex until 2030-01-02T08:00:00Z.');
  expect(formatTaskStatusReason(state, state.tasks.T001, 'en', START_TIME_MS)).toContain('08:00:00Z');
  expect(formatRunStatusReason(state, 'en', until)).toBeNull();
});

test('unknown cost is never shown as zero', () => {
  const formatUsage = (usd, calls, unpriced) => formatCost({ usd, calls, unpriced, tokens: 0 });
  expect([formatUsage(0, 0, 0), formatUsage(0, 2, 2), formatUsage(1.5, 3, 1), formatUsage(0.002, 1, 0)]).toEqual([
    '$0.00',
    'unknown',
    '$1.50 + 1 call of unknown cost',
    '$0.0020',
  ]);
});

test("the Web UI's summary stays small for a large plan", async () => {
  const plan = createPlan(Array.from({ length: 200 }, (_, index) => [createPlanTask(`T${index}`)]));
  const { record } = await createScriptedRun({ plan, script: scriptStep('review', 'hang') }).play();
  const details = formatRunDetails(record.model, record.state);
  expect(details).toContain('Now: T0 review (codex)');
  expect(details.replaceAll('\u2003', '')).toContain('| P01 Phase 1 | running | 1 | 0 | 0 |');
  expect(details.length).toBeLessThan(1000);
});
