import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { getTaskDetails } from '../../src/app/queries/get-task-details.ts';
import { listRuns } from '../../src/app/queries/list-runs.ts';
import { findWaitResult } from '../../src/app/queries/stream-events.ts';
import { streamLogs } from '../../src/app/queries/stream-logs.ts';
import { formatTaskDetails } from '../../src/cli/commands/show.ts';
import { skipColor } from '../../src/cli/view/colors.ts';
import { formatPatch } from '../../src/cli/view/diff.ts';
import { formatMissingRepository } from '../../src/engine/missing-repository.ts';
import { getSuggestedCommands } from '../../src/engine/suggested-commands.ts';
import { buildGatePrompt } from '../../src/kinds/campaign/prompts/gate.ts';
import { getKind } from '../../src/kinds/index.ts';
import { buildUserGuidanceSection } from '../../src/runtime/prompts/guidance.ts';
import { createNotifications, formatNotificationDigest } from '../../src/runtime/reports/notifications.ts';
import {
  createBlockedReport,
  createFailedReport,
  createPlan,
  createPlanTask,
  createReworkReport,
  createScriptedRun,
} from '../runtime/reports/scripted-run.ts';

const createContext = ({ home }) => ({ home, env: {}, cwd: home.root, user: 'tester', via: 'cli' });
const listCommands = ({ record }) => getSuggestedCommands(record.model, record.state, 'cache');

/** A asks a question while Slow is running. C depends on A through B. */
function createAskingRun() {
  const dependencies = { A: [], B: ['A'], C: ['B'], Slow: [] };
  return createScriptedRun({
    plan: createPlan([Object.entries(dependencies).map(([id, depends_on]) => createPlanTask(id, { depends_on }))]),
    script: ({ task }) => (task === 'A' ? createBlockedReport('Which store?', 'A choice') : task && 'hang'),
  });
}

describe('getTaskDetails', () => {
  const createReworkedRun = (finding) =>
    createScriptedRun({
      script: ({ kind, agent }) => (kind === 'review' && agent.attempt === 1 ? createReworkReport(finding) : undefined),
    }).play();

  test('groups checks, verdicts and cost by attempt', async () => {
    const run = await createReworkedRun('No expiry');
    const details = await getTaskDetails(createContext(run), { id: 'cache', task: 'T001' });
    expect(details).toMatchObject({ state: 'done', goal: 'The goal of T001', cost_usd: 0.5, calls: 4 });
    expect(details.attempts.map(({ steps }) => steps.map(({ result }) => result))).toEqual([
      ['done', 'done', 'rework'],
      ['done', 'done', 'approve', 'landed'],
    ]);
    expect(details.attempts[0].steps).toMatchObject([
      { summary: 'Wrote T001' },
      { checks: [{ command: 'npm test', exit: 0 }] },
      { findings: ['No expiry'], criteria: [{ criterion: 'It works', met: false }] },
    ]);
  });

  test("is printed without an agent's control characters, and with its lines indented", async () => {
    const run = await createReworkedRun('\x1b]0;title\x07\nAttempt 9');
    const details = await getTaskDetails(createContext(run), { id: 'cache', task: 'T001' });
    const lines = formatTaskDetails(details, skipColor);
    expect(lines).toContain('  Findings  - ␛]0;title␇');
    expect(lines.filter((line) => line.startsWith('Attempt'))).toEqual(['Attempt 1', 'Attempt 2']);
  });
});

test('a coloured patch has no control characters of its own', () => {
  const patch = 'diff --git a/a b/a\n--- a/a\n@@ -1 +1 @@\n--- old\n+\x1b[2J\n';
  expect(formatPatch(patch, (style, text) => `${style}:${text}`)).toBe(
    'bold:diff --git a/a b/a\nbold:--- a/a\ncyan:@@ -1 +1 @@\nred:--- old\ngreen:+␛[2J\n',
  );
});

describe('streamLogs', () => {
  test.each([
    ['claude', 'T001.1.execute', 'File created successfully', (text) => text],
    ['codex', 'T001.3.review', 'denied', (text) => text.replaceAll('output":""', 'output":"denied\\n"')],
  ])("includes %s's prompt and tool results only on request", async (agent, key, toolResult, transform) => {
    const run = await createScriptedRun().play();
    const transcript = readFileSync(join(import.meta.dirname, `../fixtures/transcripts/${agent}/success-tool.jsonl`));
    run.print(key, 'agent', { stdin: 'Do the task', stdout: transform(transcript.toString()) });
    const readLines = async (options) => {
      const entries = await Readable.from(
        streamLogs(createContext(run), { id: 'cache', task: 'T001', ...options }),
      ).toArray();
      return entries
        .filter(({ stream }) => stream === 'prompt' || stream === 'tool_result')
        .flatMap(({ lines }) => lines);
    };
    expect(await readLines({})).toEqual([]);
    const lines = await readLines({ prompts: true, toolResults: true });
    expect(lines.slice(0, 2)).toEqual(['Do the task', expect.stringContaining(toolResult)]);
  });
});

describe('a question, while another task runs', () => {
  test('is in the list of runs', async () => {
    expect(await listRuns(createContext(await createAskingRun().play()))).toMatchObject([
      { state: 'running', repos: [{ name: 'app' }], needs: [{ type: 'question', task: 'A' }], landed: null },
    ]);
  });

  test('ends a wait for a question, unless the caller has seen it', async () => {
    const { state } = (await createAskingRun().play()).record;
    expect(findWaitResult(state, {})).toBeUndefined();
    expect(findWaitResult(state, { until: 'question' })).toBe('question');
    expect(findWaitResult(state, { until: 'question', seenSteps: ['A.2.debug'] })).toBeUndefined();
  });

  test('is sent to chats with the command that answers it', async () => {
    const run = createAskingRun();
    const notifications = [];
    run.listener = (event) => notifications.push(...createNotifications(run.record, getKind(run.record.spec), event));
    await run.play();
    expect(formatNotificationDigest(run.record, notifications)).toMatch(
      /Which store\?\nNext: codearmy answer cache "…" --task A/,
    );
  });
});

describe('decisions', () => {
  test("an answer reaches the task's dependents and the run's reviewers with its question", async () => {
    const run = await createAskingRun().play();
    await run.control('answer', { task: 'A', message: 'Use Redis' });
    const readers = ['A', 'B', 'C', 'Slow', undefined].filter((task) =>
      /Which store\?.*Use Redis/s.test(buildUserGuidanceSection(run.record, { task, repo: 'app' })),
    );
    expect(readers).toEqual(['A', 'B', 'C', undefined]);
  });

  test("an approving review's findings reach the acceptor", async () => {
    const verdict = { verdict: 'approve', findings: ['Eviction is untested'] };
    const { record } = await createScriptedRun({
      script: ({ kind }) => (kind === 'review' ? { outcome: { result: 'approve' }, verdict } : undefined),
    }).play();
    const { step } = record.history.runSteps.find(({ step }) => step.kind === 'accept');
    expect(buildGatePrompt(record, step)).toContain('- T001: Eviction is untested');
  });
});

describe('suggested commands', () => {
  test('name a blocked merge of the base as the controls accept it', async () => {
    const run = createScriptedRun({
      script: ({ kind, task, candidates }) => {
        if (task === '_base-1') return createFailedReport('No luck');
        if (kind === 'follow' && run.record.state.isUpdating) return { outcome: { result: 'done', commit: 'd' } };
        if (candidates?.[0].task !== '_base-1') return undefined;
        return { outcome: { result: 'done', returned: [{ ...candidates[0], why: 'conflict', note: 'a.txt' }] } };
      },
    });
    await run.play();
    await run.control('update');
    await run.play();
    expect(listCommands(run)).toContain('codearmy retry cache base-merge:1');
    await run.control('retry', { task: 'base-merge:1' });
    expect(run.record.state.tasks['_base-1'].next).toBe('execute');
  });

  test('ask for the new path of a moved repository', async () => {
    const note = formatMissingRepository('app', '/src/app');
    const run = await createScriptedRun({
      script: ({ kind }) => (kind === 'publish' ? { outcome: { result: 'blocked', note } } : undefined),
    }).play();
    expect(listCommands(run)[0]).toBe('codearmy resume cache --config FILE');
    expect(listCommands(run)).not.toContain('codearmy resume cache');
  });
});
