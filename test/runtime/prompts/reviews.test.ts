import { describe, expect, test } from 'vitest';
import { toDraft7Schema } from '../../../src/agents/schema.ts';
import { TaskReview } from '../../../src/engine/replies.ts';
import { buildOpenFindingsSection } from '../../../src/runtime/prompts/findings.ts';
import { formatTaskHistory } from '../../../src/runtime/prompts/task-history.ts';
import { findValidApproval } from '../../../src/runtime/steps/approved-change.ts';
import { answerDisputes, resolveDisputes } from '../../../src/runtime/steps/disputes.ts';
import { createReworkReport, createScriptedRun } from '../reports/scripted-run.ts';

/** Plays a run whose task gets the listed reports for each kind of step in turn, and succeeds after those. */
async function playTask(reportsByKind) {
  const script = (step) => {
    const report = reportsByKind[step.kind]?.shift();
    return typeof report === 'function' ? report(step) : report;
  };
  const run = await createScriptedRun({ script }).play();
  const { tasks, inFlight } = run.record.state;
  return { ...run, task: tasks.T001, step: Object.values(inFlight)[0]?.step };
}

describe('a finding', () => {
  test('needs evidence in the JSON Schema', () => {
    expect(JSON.parse(toDraft7Schema(TaskReview)).properties.findings.items.required).toEqual(['problem', 'evidence']);
  });

  test.each([['No expiry'], [{ problem: 'No expiry' }]])('still rejects without evidence, as %j', (finding) => {
    expect(TaskReview.parse({ verdict: 'rework', findings: [finding] })).toEqual({
      verdict: 'rework',
      findings: [{ problem: 'No expiry', evidence: '' }],
    });
  });
});

describe('resolveDisputes', () => {
  const createReview = (role, ...problems) => ({
    role,
    verdict: { verdict: 'rework' },
    findings: problems.map((problem) => ({ problem, evidence: '' })),
    disputes: [],
  });
  const reviews = [createReview('one', 'A', 'B'), createReview('two', 'C')];

  test("uses the prompt's numbers across a panel", () => {
    expect(buildOpenFindingsSection(reviews)).toContain('From the two:\n3. C\n  Evidence: none given');
    expect(resolveDisputes({ disputes: [{ finding: 3, evidence: 'No' }] }, reviews)).toEqual({
      disputes: [{ role: 'two', number: 1, finding: 'C', evidence: 'No' }],
    });
  });

  test.each([
    [{ finding: 4, evidence: 'No' }, 'from 1 to 3'],
    [{ finding: 1, evidence: ' ' }, 'without evidence'],
  ])('refuses %j', (dispute, errorText) => {
    expect(resolveDisputes({ disputes: [dispute] }, reviews).errorMessage).toContain(errorText);
  });

  test('ignores a dispute while there is no finding', () => {
    expect(resolveDisputes({ disputes: [{ finding: 1, evidence: 'No' }] }, [])).toEqual({ disputes: [] });
  });
});

describe('answerDisputes', () => {
  test.each([
    { name: 'codex', evidence: undefined, answers: undefined, isValid: false },
    { name: 'codex', evidence: ['a.ts:1'], answers: [{ finding: 1, decision: 'upheld', reason: '' }], isValid: false },
    { name: 'codex', evidence: ['a.ts:1'], answers: [{ finding: 1, decision: 'upheld', reason: 'No' }], isValid: true },
    { name: 'command', evidence: ['a.ts:1'], answers: undefined, isValid: false },
    { name: 'command', evidence: undefined, answers: [], isValid: false },
    { name: 'command', evidence: undefined, answers: undefined, isValid: true },
  ])('for $name with evidence $evidence and answers $answers: valid is $isValid', async (scenario) => {
    const { name, evidence, answers, isValid } = scenario;
    const disputes = [{ role: 'reviewer', number: 1, finding: 'No expiry', evidence: 'It has one' }];
    const { record, step } = await playTask({
      execute: [undefined, { outcome: { result: 'done' }, disputes }],
      review: [
        { outcome: { result: 'rework' }, verdict: { verdict: 'rework', findings: ['No expiry'], evidence } },
        'hang',
      ],
    });
    const result = answerDisputes(record, { ...step, agent: { ...step.agent, name } }, { answers });
    expect(result.disputes).toMatchObject(disputes);
    expect(result.errorMessage === undefined).toBe(isValid);
  });
});

describe('formatTaskHistory', () => {
  test('gives a summary once, although the error and a later attempt repeat it', async () => {
    const work = { status: 'failed', summary: 'The port is taken' };
    const report = { outcome: { result: 'failed' }, work, problem: `It gave up. It said: ${work.summary}` };
    const { record, task } = await playTask({ execute: [report], debug: [report] });
    expect(formatTaskHistory(record, task).split(work.summary)).toHaveLength(2);
  });

  test('keeps the output of a failed check until an attempt delivers', async () => {
    const check = {
      outcome: { result: 'failed' },
      checks: [{ command: 'make', exit: 2, output: 'Trace', log: 'log' }],
    };
    const failedRun = await playTask({ check: [check], debug: [{ outcome: { result: 'failed' }, problem: 'Crash' }] });
    expect(formatTaskHistory(failedRun.record, failedRun.task)).toContain('Trace');
    const fixedRun = await playTask({ check: [check] });
    expect(formatTaskHistory(fixedRun.record, fixedRun.task)).toMatch(/`make` exited 2\.\n\n\(3\)/);
  });

  test("names the commits of a stacked task's edit, of which its patch may be only a part", () => {
    const report = { outcome: { result: 'done' }, conflictPatch: 'Binary files a/logo.png and b/logo.png differ\n' };
    const pastStep = { seq: 1, step: { kind: 'restack', base: 'aaa', commit: 'bbb' }, outcome: report.outcome };
    const record = { history: { getTaskSteps: () => [pastStep] }, readReport: () => report };
    expect(formatTaskHistory(record, { id: 'B' })).toContain('`git diff --binary aaa bbb`');
  });
});

describe('findValidApproval', () => {
  const createConflictReport = ({ candidates }) => ({
    outcome: { result: 'done', returned: [{ ...candidates[0], why: 'conflict', note: 'Conflict in a' }] },
  });

  test('holds after a conflict, until the task gets a new instruction', async () => {
    const { record, task, control } = await playTask({ merge: [createConflictReport], review: [undefined, 'hang'] });
    expect(findValidApproval(record, task)?.agent.attempt).toBe(1);
    await control('steer', { message: 'Use tabs' });
    expect(findValidApproval(record, task)).toBeUndefined();
  });

  test('ends with a rejection', async () => {
    const review = [undefined, createReworkReport('No expiry'), 'hang'];
    const { record, task } = await playTask({ merge: [createConflictReport], review });
    expect(findValidApproval(record, task)).toBeUndefined();
  });
});
