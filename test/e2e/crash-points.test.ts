import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit, findRunProcesses, listLandedTasks, readEvents } from './support/faults.ts';

/** Also crashes after every page, scratch file and git command, which takes several minutes. */
const { CRASH_EVERYWHERE = '' } = process.env;
const TIMEOUT_MS = CRASH_EVERYWHERE ? 3_600_000 : 600_000;

test(
  'a run that is killed after each of its durable writes completes, and repeats no call',
  async () => {
    const environment = await createTestEnvironment();
    onTestFinished(() => environment.close());
    const crashLog = join(environment.dir, 'crashes.log');
    writeFileSync(crashLog, '');
    const readCrashes = () => readFileSync(crashLog, 'utf8').split('\n').filter(Boolean);
    const preload = JSON.stringify(join(import.meta.dirname, 'support/crash-preload.cjs'));
    const env = { NODE_OPTIONS: `--require ${preload}`, CRASH_LOG: crashLog, CRASH_EVERYWHERE };
    const run = environment.createCampaign({
      tasks: [createTask('A')],
      config: { verify: ['ls'], roles: { acceptor: false } },
    });

    // `run` and `watch` restart the service, so a command is repeated only if it was killed or failed.
    for (let crashCount = 0; ; crashCount = readCrashes().length) {
      const options = { env, timeout: TIMEOUT_MS };
      const command = existsSync(run.paths.events)
        ? environment.runCli(['watch', run.id], options)
        : run.start([], options);
      const { exitCode, all } = await command;
      if (exitCode === 0) break;
      expect(exitCode, all).not.toBe(3);
      expect(readCrashes().length, all).toBeGreaterThan(crashCount);
    }
    await expectExit(environment.runCli(['down']));
    await expectExit(environment.runCli(['up']));

    expect(readCrashes()).toContain(`worker rename .runtime/secrets/${run.id}.shell.retired`);
    expect(readCrashes()).toContain(`worker sync events.jsonl at byte ${readFileSync(run.paths.events).length}`);
    expect([run.getCalledRoles(), listLandedTasks(run), readEvents(run, 'step_stuck')]).toEqual([
      ['executor', 'reviewer'],
      ['A'],
      [],
    ]);
    expect(readdirSync(environment.home.secrets).filter((name) => name.includes('.shell.'))).toEqual([]);
    expect([findRunProcesses(run), existsSync(run.paths.worktrees)]).toEqual([[], false]);
    expect(run.project.runGit('-C', run.paths.record, 'status', '--porcelain')).toBe('');
  },
  TIMEOUT_MS,
);
