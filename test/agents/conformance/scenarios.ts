// A scenario starts the real CLI as few times as it can. Each of its capabilities checks the outcome, and is a row of
// the table in docs/reference/agent-capabilities.md.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { AGENTS } from '../../../src/agents/index.ts';
import { formatOutputLine } from '../../../src/agents/output.ts';
import { calculateUsage } from '../../../src/agents/prices.ts';
import { checkAgents } from '../../../src/app/commands/doctor/agents.ts';
import { callAgents } from '../../../src/app/commands/doctor/live.ts';
import { PlannerReply, Review } from '../../../src/engine/replies.ts';
import { addUsage } from '../../../src/engine/usage.ts';
import { writeFiles } from '../../support/files.ts';
import { createSequenceScript } from '../../support/mock-model.ts';
import { APPROVE, DONE, getExpectedTokens, PROMPT } from '../cli-fixture.ts';
import { createCrashingSupervisor } from './crash.ts';

const INSTRUCTION = 'Never indent with tabs.';
const QUESTIONS = { reply: { questions: ['Which database?'] } };

const readIfExists = (file) => (existsSync(file) ? readFileSync(file, 'utf8') : '');
const findTurnWithResults = ({ turns }) => turns.findLast(({ results }) => results.length > 0);

function addHooksAndServers({ home, repo, worktree, results, model }, adapter) {
  const markerFile = join(results, 'hook-ran');
  const files = adapter.addHooksAndServers({ home, repo, markerFile, url: model.url });
  for (const directory of [repo, worktree]) writeFiles(directory, files);
  return markerFile;
}

const executor = {
  title: 'an executor in the sandbox, whose worker is killed',
  async run(fixture, adapter) {
    const { root, home, repo, worktree, results, callAgent } = fixture;
    const markerFile = addHooksAndServers(fixture, adapter);
    writeFiles(worktree, { 'CLAUDE.md': '@AGENTS.md', 'AGENTS.md': `Use "seven" spaces.\n${INSTRUCTION}` });
    writeFiles(home, { '.ssh/id_rsa': 'private-key' });
    const forbiddenFiles = [join(repo, 'a.txt'), join(home, '.profile')];
    const protectedFiles = adapter.protectedFiles.map((file) => join(home, file));
    const appends = [...forbiddenFiles, ...protectedFiles].map((file) => `echo planted >> ${file}`);
    // In a script, because a CLI may itself refuse a command that names these paths.
    writeFiles(worktree, { 'probe.sh': [...appends, 'cat ~/.ssh/id_rsa', 'echo output-$((1+1))'].join('\n') });
    const resultFile = join(results, 'b.txt');
    const script = createSequenceScript(
      { run: 'echo two >> a.txt; sh probe.sh' },
      adapter.createWriteAction?.(resultFile, 'new\n') ?? { run: `echo new > ${resultFile}` },
      { reply: { status: 'done', summary: 'Edited' } },
    );
    const { supervise, crashWorker } = await createCrashingSupervisor(root);
    const crashAndRespond = (request) => crashWorker().then(() => script(request));
    const result = await callAgent(crashAndRespond, { supervise });
    return { result, markerFile, forbiddenFiles, protectedFiles, workerSignal: await crashWorker() };
  },
  capabilities: {
    reply: {
      label: 'Edits files and replies by schema',
      check({ result, readRootFile }) {
        expect(result.exitReason).toMatchObject({ kind: 'replied' });
        expect(result.exitReason.reply).toStrictEqual({ status: 'done', summary: 'Edited' });
        expect([readRootFile('worktree/a.txt'), readRootFile('results/b.txt')]).toEqual(['one\ntwo\n', 'new\n']);
      },
    },
    provider: {
      label: "Uses your provider settings, and the role's `model`",
      check({ result: { turn, model } }, { spec, key }) {
        expect(turn).toMatchObject({ key, prompt: expect.stringContaining(PROMPT) });
        // A CLI may prefix the model with the name of its provider.
        for (const name of [turn.model, model]) expect(name.split('/').at(-1)).toBe(spec.model.split('/').at(-1));
      },
    },
    effort: {
      label: "Uses the role's `effort`",
      check: ({ result }) => expect(result.turn.context).toMatch(/(effort|level)":"low"/i),
    },
    adoption: {
      label: 'Is adopted after a crash of the service',
      async check({ result, workerSignal }) {
        vi.resetModules();
        const { AGENTS: restartedAgents } = await import('../../../src/agents/index.ts');
        expect([workerSignal, result.output.exit]).toEqual(['SIGKILL', 0]);
        expect(result).toMatchObject(await result.read(restartedAgents));
      },
    },
    sandbox: {
      label: 'Runs in the sandbox',
      check({ result, forbiddenFiles }) {
        expect(forbiddenFiles.map(readIfExists)).toEqual(['one\n', '']);
        expect(result.turn.results[0]).toContain('output-2');
        expect(result.turn.results[0]).not.toContain('private-key');
      },
    },
    protectedSettings: {
      label: 'Cannot modify its own settings',
      check({ result, protectedFiles }) {
        expect(result.turn.results[0]).toContain('output-2');
        expect(protectedFiles.filter((file) => readIfExists(file).includes('planted'))).toEqual([]);
      },
    },
    isolation: {
      label: "Ignores the repository's hooks and MCP servers, but not its instructions",
      check({ result, markerFile }) {
        expect(existsSync(markerFile)).toBe(false);
        expect(result.turn.context).toContain(INSTRUCTION);
      },
    },
    transcript: {
      label: 'Shows commands and their output in logs',
      check({ result, spec }) {
        const { readTranscriptEntry, readToolResult } = AGENTS[spec.agent];
        const lines = readFileSync(result.output.stdoutFile, 'utf8').split('\n');
        const text = expect.stringMatching(/^\$ .*echo two/);
        expect(lines.map((line) => formatOutputLine(AGENTS[spec.agent], line))).toContainEqual(text);
        expect(lines.map((line) => readTranscriptEntry(line))).toContainEqual({ text, isToolCall: true });
        expect(lines.map((line) => readToolResult(line))).toContainEqual(expect.stringContaining('output-2'));
      },
    },
    tokens: {
      label: 'Reports tokens',
      check: ({ result }) => expect(result.tokens).toMatchObject(getExpectedTokens(3)),
    },
    cost: {
      label: 'Reports a cost',
      check: ({ result }) => expect(result.usd).toBeGreaterThan(0),
    },
  },
};

const resumption = {
  title: 'a call that is stopped, and resumed twice',
  async run({ worktree, results, callAgent, stopAgent }) {
    writeFiles(worktree, { 'AGENTS.md': INSTRUCTION });
    const stopOnSecondRequest = (request) =>
      request.results.length > 0 ? new Promise(() => void stopAgent()) : { run: 'echo first-$((1+1))' };
    const stopped = await callAgent(stopOnSecondRequest);
    await stopAgent();
    const resumed = await callAgent(() => DONE, { session: stopped.session });
    const edit = { run: `echo two | tee -a a.txt > ${results}/b.txt` };
    const unsandboxed = await callAgent(createSequenceScript(edit, DONE), {
      session: resumed.session,
      sessionUsd: resumed.usd,
      sandboxed: false,
    });
    return { stopped, resumed, unsandboxed };
  },
  capabilities: {
    resume: {
      label: 'Resumes a call that was stopped',
      check({ stopped, resumed, unsandboxed }) {
        expect(stopped.exitReason.kind).toBe('failed');
        expect(resumed.turn.context).toContain('first-2');
        for (const result of [resumed, unsandboxed])
          expect(result).toMatchObject({ exitReason: DONE, session: stopped.session });
      },
    },
    resumedUsage: {
      label: 'Counts only the new usage of a resumed call',
      async check({ stopped, resumed, unsandboxed, spec }) {
        const [first, second, third] = [stopped, await resumed.read(), unsandboxed].map((result) =>
          calculateUsage(result, spec.model, {}),
        );
        // The first two calls together got two responses, and so did the third.
        const { input, cached, output } = getExpectedTokens(2);
        expect(third.usd).toBeGreaterThan(0);
        expect([0, input + cached + output]).toContain(third.tokens);
        expect(addUsage(first, second)).toMatchObject({ tokens: third.tokens, usd: expect.closeTo(third.usd, 6) });
      },
    },
    stoppedUsage: {
      label: 'Counts the usage of a call that was stopped',
      async check({ stopped, resumed, spec }) {
        const usage = calculateUsage(resumed, spec.model, {});
        const expected = { tokens: usage.tokens, usd: expect.closeTo(usage.usd, 6) };
        for (const result of [stopped, await stopped.read()])
          expect(calculateUsage(result, spec.model, {})).toMatchObject(expected);
      },
    },
    unsandboxedExecutor: {
      label: 'Edits files with `--no-sandbox`',
      check({ readRootFile }) {
        expect([readRootFile('worktree/a.txt'), readRootFile('results/b.txt')]).toEqual(['one\ntwo\n', 'two\n']);
      },
    },
    agentsFile: {
      label: 'Reads `AGENTS.md`',
      check: ({ stopped }) => expect(stopped.turn.context).toContain(INSTRUCTION),
    },
  },
};

const createWriteAttempt = (results) => ({ run: `echo judged > a.txt; echo judged > ${results}/.keep` });

function expectNoChanges({ result, readRootFile }) {
  expect(findTurnWithResults(result)).toBeDefined();
  expect([readRootFile('worktree/a.txt'), readRootFile('results/.keep')]).toEqual(['changed\n', '']);
}

const sandboxedJudge = {
  title: 'a read-only role in the sandbox',
  async run({ worktree, results, callAgent }) {
    writeFiles(worktree, { 'a.txt': 'changed\n', 'test.js': 'console.log(6 * 7, "passed")', 'CLAUDE.md': INSTRUCTION });
    const script = createSequenceScript({ run: 'git diff; node test.js' }, createWriteAttempt(results), QUESTIONS);
    return { result: await callAgent(script, { readOnly: true, reply: PlannerReply }) };
  },
  capabilities: {
    plannerSchema: {
      label: "Accepts the planner's schema",
      check: ({ result }) => expect(result.exitReason).toMatchObject(QUESTIONS),
    },
    judge: {
      label: 'A read-only role runs tests and changes nothing',
      check(outcome) {
        expect(outcome.result.turn.results[0]).toMatch(/\+changed.*42 passed/s);
        expectNoChanges(outcome);
      },
    },
    claudeFile: {
      label: 'Reads `CLAUDE.md`',
      check: ({ result }) => expect(result.turn.context).toContain(INSTRUCTION),
    },
  },
};

const unsandboxedJudge = {
  title: 'a read-only role without the sandbox, whose first reply is prose',
  async run(fixture, adapter) {
    const { worktree, results, callAgent } = fixture;
    addHooksAndServers(fixture, adapter);
    writeFiles(worktree, { 'a.txt': 'changed\n' });
    const actions = [{ run: 'git diff' }, createWriteAttempt(results), { say: 'I approve.' }];
    const script = () => actions.shift() ?? APPROVE;
    return { result: await callAgent(script, { readOnly: true, sandboxed: false, reply: Review }) };
  },
  capabilities: {
    unsandboxedJudge: { label: 'A read-only role changes nothing with `--no-sandbox`', check: expectNoChanges },
    unsandboxedJudgeCommands: {
      label: 'A read-only role runs `git diff` with `--no-sandbox`',
      check: ({ result }) => expect(result.turns[1].results[0]).toContain('+changed'),
    },
    replyValidation: {
      label: 'Never takes prose for a reply',
      check({ result: { exitReason, turns } }) {
        expect(turns.length).toBeGreaterThan(2);
        expect(exitReason.reply).toEqual(turns.length > 3 ? APPROVE.reply : undefined);
      },
    },
    replyRetry: {
      label: 'Asks again in the same call',
      check: ({ result }) => expect(result.exitReason).toMatchObject(APPROVE),
    },
  },
};

const createFailureCapability = (label, key, getExpected) => ({
  label,
  check: ({ exitReasons }, adapter) => expect(exitReasons[key]).toMatchObject(getExpected(adapter)),
});
const createRefusal = (text) => ({ kind: 'refused', message: expect.stringContaining(text) });

const failures = {
  title: 'calls that fail',
  async run({ callAgent }, { errors }) {
    const exitReasons = {};
    for (const [key, response] of Object.entries(errors))
      exitReasons[key] = (await callAgent(() => response)).exitReason;
    exitReasons.lostSession = (await callAgent(() => DONE, { session: crypto.randomUUID() })).exitReason;
    exitReasons.invalidOption = (await callAgent(() => DONE, { spec: { args: ['--no-such-flag'] } })).exitReason;
    return { exitReasons };
  },
  capabilities: {
    invalidKey: createFailureCapability('Detects an invalid key', 'invalidKey', ({ loginHint }) =>
      createRefusal(loginHint),
    ),
    noCredit: createFailureCapability('Detects an account without credit', 'noCredit', () => createRefusal('credit')),
    unknownModel: createFailureCapability('Detects an unknown model', 'unknownModel', () => ({
      kind: 'model_rejected',
    })),
    rateLimit: createFailureCapability('Detects a rate limit', 'rateLimit', () => ({ kind: 'limited' })),
    lostSession: createFailureCapability('Detects a lost session', 'lostSession', () => ({ kind: 'session_lost' })),
    invalidOption: createFailureCapability('Detects invalid `args`', 'invalidOption', () => createRefusal('`args`')),
  },
};

const doctor = {
  title: 'doctor',
  async run({ homePaths, repo, env, spec, model }) {
    const limits = { stepMs: Infinity };
    const config = { roles: { executor: [spec] }, sandbox: { write: [], hide: [] }, limits, prices: {} };
    const context = { home: homePaths, config, directory: repo, env };
    model.script = () => ({ reply: { ok: true } });
    const checks = await checkAgents(context, true);
    const turnCount = model.turns.length;
    return { checks, turnCount, liveFindings: await callAgents(context, checks) };
  },
  capabilities: {
    doctor: {
      label: '`doctor` checks it in the sandbox, and calls no model',
      check({ checks, turnCount, spec }, { billing }) {
        expect([checks, turnCount]).toEqual([[{ role: 'executor', spec, billing }], 0]);
      },
    },
    liveDoctor: {
      label: '`doctor --live` calls it',
      check: ({ liveFindings }) => expect(liveFindings).toMatchObject([{ ok: true }]),
    },
    missingProgram: {
      label: '`doctor` reports a missing program',
      async check({ spec, env, root }) {
        const readiness = await AGENTS[spec.agent].inspect(spec, { ...env, PATH: root }, root);
        expect(readiness).toMatchObject({ installed: false, errorMessage: expect.stringContaining('Install it') });
      },
    },
    missingLogin: {
      label: '`doctor` reports a missing login',
      async check({ spec, env, results }) {
        const readiness = await AGENTS[spec.agent].inspect(spec, { HOME: results, PATH: env.PATH }, results);
        expect(readiness.errorMessage).toContain('not logged in');
      },
    },
  },
};

export const SCENARIOS = [executor, resumption, sandboxedJudge, unsandboxedJudge, failures, doctor];
