import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { decideNextEvent } from '../../../src/engine/decide/decide.ts';
import { ROLES } from '../../../src/engine/roles.ts';
import { MODELS } from '../../../src/kinds/models.ts';
import { getHomePaths, getRunPaths } from '../../../src/platform/home/paths.ts';
import { RunRecord } from '../../../src/store/run-record.ts';
import { createTempDirectory } from '../../support/files.ts';

export const START_TIME_MS = Date.parse('2030-01-02T03:00:00Z');

function createTempHome() {
  const home = getHomePaths(createTempDirectory());
  mkdirSync(home.runtime);
  return home;
}

export const createPlanTask = (id, fields = {}) => ({
  id,
  title: `Build ${id}`,
  goal: `The goal of ${id}`,
  acceptance: [`${id} works`],
  files: [],
  artifacts: [],
  depends_on: [],
  verify: [],
  repo: 'app',
  kind: 'code',
  ...fields,
});

/** One phase for each list of tasks. */
export const createPlan = (phases, firstPhaseNumber = 1) => ({
  acceptance: ['Reads hit the cache'],
  risks: ['The cache may go stale'],
  glossary: [{ term: 'TTL', definition: 'How long an entry lives' }],
  phases: phases.map((tasks, index) => ({
    id: `P0${index + firstPhaseNumber}`,
    title: `Phase ${index + firstPhaseNumber}`,
    goal: 'Ship it',
    tasks,
  })),
});

export const createFailedReport = (problem) => ({ outcome: { result: 'failed', note: problem }, problem });
export const createReworkReport = (finding) => ({
  outcome: { result: 'rework', note: finding },
  verdict: {
    verdict: 'rework',
    findings: [finding],
    criteria: [{ criterion: 'It works', met: false, evidence: 'No' }],
  },
});
export const createBlockedReport = (reason, needs) => ({
  outcome: { result: 'blocked', note: reason },
  work: { status: 'blocked', blocked: { reason, needs } },
});

/**
 * A run on disk, driven by the real engine. `script` returns a step's report, or 'hang' to leave the step running. Any
 * other step succeeds.
 */
export function createScriptedRun({
  home = createTempHome(),
  id = 'cache',
  plan = createPlan([[createPlanTask('T001')]]),
  ...options
} = {}) {
  const { script = () => undefined, verify = ['npm test'], off = [], approvePlan = false } = options;
  const paths = getRunPaths(home, id);
  const limits = { failures: 1, reworks: 2, planReworks: 1, rounds: 1, stepMs: 1e7, silenceMs: 1e6, checkMs: 1e6 };
  const getAgentName = (role) => (role.endsWith('reviewer') ? 'codex' : 'claude');
  const mapRoles = (createAgent) =>
    Object.fromEntries(ROLES.map((role) => [role, off.includes(role) ? [] : [createAgent(getAgentName(role))]]));
  const config = {
    parallel: 4,
    protected: [],
    sandbox: { write: [], hide: [] },
    language: 'en',
    budget: {},
    prices: {},
    limits,
    roles: mapRoles((agent) => ({ agent, model: `${agent}-1`, args: [], env: {} })),
    ...options.config,
  };
  const repo = {
    name: 'app',
    source: '/src/app',
    isUrl: false,
    baseRef: 'refs/heads/main',
    baseCommit: 'b'.repeat(40),
    branch: `codearmy/${id}`,
    author: { name: 'Test', email: 'test@example.com' },
    setup: [],
    verify,
    copy: [],
  };
  writeJsonLine(paths.spec, {
    format: 1,
    id,
    kind: 'campaign',
    title: 'Add a cache',
    objective: 'Make reads fast',
    constraints: [],
    approvePlan,
    allowRedBase: false,
    repos: [repo],
    config,
    notes: [],
    ...options.spec,
  });
  const policy = {
    parallel: config.parallel,
    limits,
    budget: config.budget,
    approvePlan,
    allowRedBase: false,
    roles: mapRoles((name) => ({ name, provider: name, model: `${name}-1`, modelIsDefault: true })),
    repos: [{ name: 'app', hasSetup: false, hasChecks: verify.length > 0 }],
  };
  let now = options.start ?? START_TIME_MS;
  writeJsonLine(paths.events, { seq: 1, at: now, type: 'created', policy, bases: { app: repo.baseCommit } });
  const record = new RunRecord(paths, MODELS);
  const hangingKeys = new Set();

  const run = {
    home,
    paths,
    record,
    listener: options.listener ?? (() => {}),
    read: (file) => readFileSync(join(paths.record, file), 'utf8'),
    async emit(fields) {
      now += 1000;
      const event = { seq: record.state.seq + 1, at: now, ...fields };
      appendFileSync(paths.events, `${JSON.stringify(event)}\n`);
      record.refresh();
      await run.listener(event);
    },
    control: (command, fields = {}) =>
      run.emit({ type: 'control', control: { id: `c${now}`, command, by: 'tester', via: 'cli', ...fields } }),
    storePlan: (key, value) => writeJsonLine(paths.plan(key), value),
    /** Appends process output to the files that the supervisor would write. */
    print(key, name, files) {
      const directory = join(paths.step(key), name);
      mkdirSync(directory, { recursive: true });
      for (const [file, text] of Object.entries({ stdout: '', ...files })) appendFileSync(join(directory, file), text);
    },
    async finish(step, scriptedReport) {
      const report = scriptedReport ?? createSuccessReport(step);
      const usage = step.agent && { usd: step.agent.name === 'codex' ? null : 0.25, tokens: 1000 };
      const outcome = { ms: 1000, usage, ...report.outcome };
      writeJsonLine(paths.report(step.key), { ...report, outcome });
      await run.emit({ type: 'step_finished', key: step.key, outcome });
    },
    /** Runs until no event or step is due. */
    async play() {
      for (;;) {
        const { event } = decideNextEvent(record.model, record.state, now);
        const runnable = Object.values(record.state.inFlight).find(({ step }) => !hangingKeys.has(step.key));
        if (event) await run.emit(event);
        else if (!runnable) return run;
        else {
          const scriptedReport = script(runnable.step);
          if (scriptedReport === 'hang') hangingKeys.add(runnable.step.key);
          else await run.finish(runnable.step, scriptedReport);
        }
      }
    },
  };

  function createSuccessReport(step) {
    const createCommitId = () => record.state.seq.toString(16).padStart(10, 'c').repeat(4);
    if (step.kind === 'plan') run.storePlan(step.key, plan);
    if (step.kind === 'adopt')
      return { outcome: { result: 'done', outline: buildOutline(record.readPlan(step.plan)) } };
    if (step.kind === 'merge')
      return {
        outcome: { result: 'done', landed: step.candidates.map(({ task }) => ({ task, commit: createCommitId() })) },
      };
    if (step.kind === 'check')
      return { outcome: { result: 'done' }, checks: [{ command: 'npm test', exit: 0, output: '', log: '' }] };
    if (step.kind === 'execute' || step.kind === 'debug')
      return {
        outcome: { result: 'done', commit: createCommitId() },
        work: { status: 'done', summary: `Wrote ${step.task}`, self_check: ['Ran the tests'] },
        changes: [{ status: 'added', path: `src/${step.task}.ts` }],
      };
    if (!step.agent || step.kind === 'plan') return { outcome: { result: 'done' } };
    return { outcome: { result: 'approve' }, verdict: { verdict: 'approve', summary: 'Sound' } };
  }
  return run;
}

const buildOutline = ({ phases }) => ({
  more: false,
  phases: phases.map(({ id, title }) => ({ id, title })),
  tasks: phases.flatMap((phase) =>
    phase.tasks.map(({ id, title, repo, kind, depends_on }) => ({
      id,
      title,
      repo,
      kind,
      phase: phase.id,
      needs: depends_on,
      scopes: [],
      hasOwnChecks: false,
    })),
  ),
});

function writeJsonLine(file, value) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(value)}\n`);
}
