import { expect, test } from 'vitest';
import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { computeRunStatus } from '../../../src/engine/status.ts';
import { listDesiredMergeRequests } from '../../../src/integrations/forge/desired-state.ts';
import { listEventComments } from '../../../src/integrations/forge/event-comments.ts';
import { listJobsAwaitingPipeline } from '../../../src/integrations/forge/pipelines.ts';
import { renderStatusComment } from '../../../src/integrations/forge/status-comment.ts';
import {
  createBlockedReport,
  createPlan,
  createPlanTask,
  createScriptedRun,
} from '../../runtime/reports/scripted-run.ts';

const renderComments = ({ record }) => listEventComments(record, {}, true).map(({ renderBody }) => renderBody());
const findSyncStep = ({ record }) => Object.values(record.state.inFlight).find(({ step }) => step.kind === 'sync').step;

test("shows a plan that awaits approval in the run's language, and omits the text of a forge command", async () => {
  const run = await createScriptedRun({ approvePlan: true, config: { language: 'zh' } }).play();
  await run.control('pause', { via: 'gitlab', message: 'For the team alone' });
  const comments = renderComments(run);
  expect(comments.at(-1)).toMatch(/需要人工处理[\s\S]*`Build T001`[\s\S]*`codearmy approve cache`/);
  expect(comments.at(-2)).toBe('**`pause`**，来自 `tester`（gitlab）');
  expect([renderStatusComment(run.record, {}, { mergeRequests: {} }, true), ...comments].join()).not.toContain(
    'team alone',
  );
});

test('the comment of a question keeps its key after the answer', async () => {
  let isAnswered = false;
  const scriptStep = ({ task }) => (task && !isAnswered ? createBlockedReport('Which port?') : undefined);
  const run = await createScriptedRun({ script: scriptStep }).play();
  const listKeys = () => [...new Set(listEventComments(run.record, {}, true).map(({ key }) => key))];
  const keysBeforeAnswer = listKeys();
  isAnswered = true;
  await run.control('answer', { task: 'T001', message: '8080' });
  await run.play();
  expect(listKeys().slice(0, keysBeforeAnswer.length)).toEqual(keysBeforeAnswer);
  expect(renderComments(run).slice(2, 4)).toEqual([
    expect.stringContaining('Which port?'),
    expect.stringContaining('8080'),
  ]);
});

test('the status comment of a large run is truncated, with the blocked task first', async () => {
  const plan = createPlan([Array.from({ length: 1000 }, (_, i) => createPlanTask(`T${i}`))]);
  const scriptStep = ({ task }) => (task === 'T2' ? createBlockedReport('Which port?') : task && 'hang');
  const comment = renderStatusComment(
    (await createScriptedRun({ plan, script: scriptStep }).play()).record,
    {},
    { mergeRequests: {} },
    true,
  );
  expect(comment).toMatch(/--- \|\n\| `T2` .* blocked [\s\S]*900 more/);
  expect(comment.length).toBeLessThan(10_000);
});

test('a run ends only after its final sync, and an abort meanwhile makes its merge request a draft again', async () => {
  for (const isAborted of [false, true]) {
    const run = createScriptedRun({ script: ({ kind }) => (kind === 'sync' ? 'hang' : undefined) });
    const getStates = () => [computeRunStatus(run.record.state), listDesiredMergeRequests(run.record, {}, 1)[0].state];
    await run.control('resume', { policy: { ...run.record.state.policy, hasForge: true } });
    await run.play();
    await run.finish(findSyncStep(run), { outcome: { result: 'failed', note: 'It is down' } });
    await run.play();
    expect(getStates()).toEqual(['running', 'ready']);
    expect(renderStatusComment(run.record, {}, { mergeRequests: {} }, false, 'The push was refused')).toMatch(
      /· running[\s\S]*push was refused/,
    );

    if (isAborted) await run.control('abort');
    await run.finish(findSyncStep(run), { outcome: { result: 'done' } });
    await run.play();
    expect(getStates()).toEqual(isAborted ? ['aborted', 'draft'] : ['completed', 'ready']);
  }
});

test('a pipeline event schedules an immediate poll', async () => {
  const waitingReport = { outcome: { result: 'waiting', order: { resource: 'pipeline', trees: [] } } };
  const runningReport = { outcome: { result: 'done', job: { state: 'running', ref: '7' } } };
  const run = await createScriptedRun({
    script: ({ kind }) => ({ execute: waitingReport, job: runningReport })[kind],
  }).play();
  const getNextAction = () =>
    decideNextEvent(run.record.model, run.record.state, run.record.state.updatedAt).event?.step.job.act;
  expect([getNextAction(), listJobsAwaitingPipeline(run.record, { id: 8, ref: 'main' })]).toEqual([undefined, []]);
  const [job] = listJobsAwaitingPipeline(run.record, { id: 7, ref: 'main' });
  await run.emit({ type: 'job_woken', job });
  expect(getNextAction()).toBe('look');
});
