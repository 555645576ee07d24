import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { createBenchEnvironment, ignoreWaitingExit } from '../machine.mjs';
import { createEditTasks } from '../workloads.mjs';
import { ROUNDS } from './stopwatch.mjs';

const COMPLETED_RUN_COMMANDS = [
  ...['--help', 'list', 'status ID', 'status ID --json', 'watch ID', 'logs ID', 'logs ID TASK', 'diff ID'],
  'diff ID TASK',
  'sync ID --dry-run',
  'ask ID Why?',
  'ui ID',
  'doctor',
  'land ID',
];
const WAITING_RUN_COMMANDS = ['pause ID', 'steer ID Careful', 'resume ID'];

/** Runs one campaign through its lifecycle, so that each command has real work. Its last tasks always block. */
export async function timeCampaignCommands(taskCount, stopwatch) {
  const editTasks = createEditTasks(taskCount - ROUNDS);
  const blockingTasks = Array.from({ length: ROUNDS }, (_, i) => ({ id: `stuck${i + 1}`, title: 'block' }));
  const environment = createBenchEnvironment({ tasks: [...editTasks, ...blockingTasks] });
  const { git, repo, dir } = environment;
  const [PLAN, REST] = ['plan.json', 'rest.json'].map((name) => join(dir, name));
  writeFileSync(REST, JSON.stringify({ tasks: blockingTasks }));
  const { time, timeUntilIdle, getStatus } = stopwatch.bindRun(environment, 'big', {
    TASK: editTasks.at(-1).id,
    PLAN,
    REST,
  });
  try {
    await time('up');
    await stopwatch.record('run --approve-plan', () =>
      environment.run('big', '--approve-plan').catch(ignoreWaitingExit),
    );
    await timeUntilIdle('replan ID Again --plan PLAN');
    await stopwatch.record('approve ID, of PLAN', () => environment.cli('approve', 'big'));
    await stopwatch.record('approve ID, of PLAN, then', () => environment.cli('watch', 'big').catch(ignoreWaitingExit));

    for (let round = 0; round < ROUNDS; round++) {
      await timeUntilIdle('replan ID Again --plan REST');
      await timeUntilIdle('approve ID');
      await timeUntilIdle('retry ID TASK', { TASK: blockingTasks[0].id });
      await timeUntilIdle('answer ID Yes');
    }
    for (const { id } of blockingTasks) await timeUntilIdle('cancel ID TASK', { TASK: id });
    assert.equal((await getStatus()).state, 'completed');
    assert.equal(readFileSync(environment.log, 'utf8').match(/^start t/gm).length, editTasks.length, 'agent calls');
    assert.equal(Number(git('rev-list', '--count', 'main..codearmy/big')), editTasks.length, 'commits');

    const base = git('rev-parse', 'main').trim();
    for (let round = 0; round < ROUNDS; round++) {
      await stopwatch.record('node -e 0', () => execa(process.execPath, ['-e', '0']));
      for (const line of COMPLETED_RUN_COMMANDS) await time(line);
      git('reset', '--hard', base);
    }

    // This file conflicts with the result's `done` directory, so the update blocks.
    writeFileSync(join(repo, 'done'), 'in the way\n');
    git('add', 'done');
    git('commit', '-m', 'Conflict');
    await time('update ID');
    for (let round = 0; round < ROUNDS; round++) for (const line of WAITING_RUN_COMMANDS) await time(line);
    for (const line of ['abort ID', 'clean ID --force', 'down', 'init']) await time(line);
  } finally {
    await environment.close();
  }
}
