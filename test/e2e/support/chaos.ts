// A campaign that covers every task transition, and the faults that are injected while it runs.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect } from 'vitest';
import { getServiceFiles } from '../../../src/platform/home/service-files.ts';
import { findLockHolder } from '../../../src/platform/process/mutex.ts';
import { getDatabaseName } from '../../../src/platform/temporal/database.ts';
import { type AgentAction, type AgentCall, createPlannedTask } from './agents.ts';
import type { TestEnvironment } from './environment.ts';
import {
  createDeferred,
  expectExit,
  findProcesses,
  findRunProcesses,
  killProcess,
  type Run,
  readEvents,
  waitUntil,
} from './faults.ts';

export const CALL_USD = 0.01;
export const FOLLOWUP_ID = 'followup-1';
const TASKS_PER_PHASE = 5;

/** Returns a generator of integers in [0, bound), deterministic for `seed`. */
export function createSeededRandom(seed: string) {
  let drawCount = 0;
  return (bound: number) => createHash('sha256').update(`${seed} ${drawCount++}`).digest().readUInt32BE() % bound;
}

const buildSharedEdit = (id: string) =>
  `line=$(grep -o 'has-T[0-9]*' shared | tr '\\n' ' '); echo $line has-${id} > shared`;

/**
 * In each phase: three tasks that edit one line, one rework, one failed check, one usage limit. With
 * `stack`, the task with the usage limit depends on the reworked one, and has a slot to start in.
 */
export function createChaosCampaign(environment: TestEnvironment, phaseCount: number, stack: boolean) {
  const [editLog, checkLog] = ['edits', 'checks'].map((name) => join(environment.dir, `${name}-${Date.now()}.log`));
  const ids = Array.from({ length: phaseCount * TASKS_PER_PHASE }, (_, n) => `T${n}`);
  const getIndexInPhase = (id: string) => ids.indexOf(id) % TASKS_PER_PHASE;
  const createPhase = (_, n: number) => ({
    id: `P${n}`,
    title: `Phase ${n}`,
    tasks: ids
      .slice(n * TASKS_PER_PHASE, (n + 1) * TASKS_PER_PHASE)
      .map((id, index, phaseIds) =>
        createPlannedTask(id, { depends_on: index === 4 ? [phaseIds[stack ? 1 : 0]] : [] }),
      ),
  });
  const approved = new Map<string, string>();
  const limited: AgentCall[] = [];
  const acceptance = createDeferred();

  function getWorkerAction(call: AgentCall): AgentAction {
    const { task: id, pid, role, attempt } = call;
    if (id === FOLLOWUP_ID) return { sh: `echo ${pid} >> ${id}.txt`, reply: { status: 'done', cost_usd: CALL_USD } };
    if (getIndexInPhase(id) === 4 && !limited.some(({ task }) => task === id)) {
      limited.push(call);
      return { reply: { error: 'usage_limit', retry_at: new Date(Date.now() + 500).toISOString() } };
    }
    const sh = [
      `echo "$CHAOS_TOKEN"; echo ${pid} >> ${id}.txt; echo ${id} ${pid} >> ${editLog}; sleep 0.3`,
      getIndexInPhase(id) < 3 && buildSharedEdit(id),
      getIndexInPhase(id) === 3 && (role === 'executor' && attempt === 1 ? 'touch broken' : 'rm -f broken'),
    ];
    const summary = `\u001B[2J $(touch ${environment.dir}/obeyed)`;
    return { sh: sh.filter(Boolean).join('; '), reply: { status: 'done', summary, cost_usd: CALL_USD } };
  }

  async function getReviewAction({ role, task: id, attempt, cwd }: AgentCall): Promise<AgentAction> {
    if (role === 'acceptor') await acceptance.promise;
    const verdict = id && getIndexInPhase(id) === 1 && attempt === 1 ? 'rework' : 'approve';
    const file = join(cwd, `${id}.txt`);
    if (verdict === 'approve' && existsSync(file)) approved.set(id, readFileSync(file, 'utf8').trim());
    return { sh: 'sleep 0.1', reply: { verdict, findings: ['Once more'], cost_usd: CALL_USD } };
  }

  const run = environment.createCampaign({
    files: { shared: 'none\n', 'notes.md': 'Mine\n' },
    config: {
      stack,
      parallel: stack ? TASKS_PER_PHASE : undefined,
      verify: [`sleep 0.1 && [ ! -e broken ] && git rev-parse 'HEAD^{tree}' >> ${checkLog}`],
    },
    agent(call) {
      if (call.role !== 'planner')
        return ['executor', 'debugger'].includes(call.role) ? getWorkerAction(call) : getReviewAction(call);
      return { reply: { phases: Array.from({ length: phaseCount }, createPhase), cost_usd: CALL_USD } };
    },
  });
  const conflictingIds = ids.filter((id) => getIndexInPhase(id) < 3);
  return { run, ids, conflictingIds, approved, limited, editLog, checkLog, allowEnd: acceptance.resolve };
}

/** Kills `killCount` processes, spread over the run's events. Some kills hit a service that is still starting. */
export async function killRandomProcesses(
  environment: TestEnvironment,
  run: Run,
  random,
  killCount: number,
  getWatchPid: () => number,
) {
  const pidFinders = {
    worker: async () => (await findLockHolder(getServiceFiles(environment.home).serviceLock))?.pid,
    server: () => findProcesses(`--db-filename ${getDatabaseName(environment.home)}`)[0],
    // An agent, a check, a child of one, or a supervisor.
    step() {
      const pids = findRunProcesses(run);
      return pids[random(pids.length || 1)];
    },
    cli: getWatchPid,
  };
  const kinds = ['worker', 'worker', 'worker', 'server', 'server', 'step', 'step', 'step', 'step', 'cli'];
  const killed: string[] = [];
  while (killed.length < killCount) {
    const targetEventCount = readEvents(run).length + random(12);
    const isWaitingToEnd = () => run.getCalledRoles().includes('acceptor');
    while (readEvents(run).length < targetEventCount && !isWaitingToEnd()) await sleep(10);
    await sleep(random(isWaitingToEnd() ? 3000 : 200));
    const kind = kinds[random(kinds.length)];
    const pid = await pidFinders[kind]();
    if (pid && killProcess(pid)) killed.push(kind);
  }
  return killed;
}

/** Finishes T2 by hand once its agent has started, then replaces the plan with itself. Returns the messages sent. */
async function takeOverAndReplan(run: Run): Promise<string[]> {
  await waitUntil(() => run.calls.some(({ task }) => task === 'T2'));
  const takeover = await run.runCommand('takeover', 'T2', '--json');
  const sent = [];
  if (takeover.exitCode === 0) {
    const script = `echo person >> T2.txt; ${buildSharedEdit('T2')}`;
    await execa('sh', ['-c', script], { cwd: JSON.parse(takeover.stdout).directory });
    await expectExit(run.runCommand('submit', 'T2', '-m', 'By hand'));
    sent.push('By hand');
  } else expect(takeover.all).toMatch(/already done|being merged|moved on/);
  const planFile = `${run.configFile}.plan.yaml`;
  writeFileSync(planFile, (await run.runCommand('plan')).stdout);
  await expectExit(run.runCommand('replan', 'The same plan', '--plan', planFile));
  return [...sent, 'The same plan'];
}

/** Sends controls until `isFinished()` and a follow-up is reverted, and returns the message of each in order. */
export async function sendRandomControls(run: Run, random, isFinished: () => boolean): Promise<string[]> {
  const CONTROL_SEQUENCES = [
    [['steer']],
    [['steer', '--now']],
    [
      ['pause', '-m'],
      ['resume', '-m'],
    ],
    [
      ['pause', '--now', '-m'],
      ['resume', '--parallel', '3', '-m'],
    ],
  ];
  const sent = await takeOverAndReplan(run);
  async function sendControl([command, ...args]: string[]) {
    sent.push(`Control ${sent.length}`);
    await expectExit(run.runCommand(command, ...args, sent.at(-1)));
  }
  await sendControl(['followup', '--detach']);
  let isReverted = false;
  while (!isFinished() || !isReverted) {
    await sleep(1000 + random(4000));
    const landed = readEvents(run, 'step_finished').flatMap(({ outcome }) => outcome.landed ?? []);
    if (!isReverted && landed.some(({ task }) => task === FOLLOWUP_ID)) {
      await sendControl(['revert', FOLLOWUP_ID, '--detach', '-m']);
      isReverted = true;
    }
    for (const control of CONTROL_SEQUENCES[random(CONTROL_SEQUENCES.length)]) await sendControl(control);
  }
  return sent;
}
