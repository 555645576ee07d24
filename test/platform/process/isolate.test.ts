import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildIsolationPrefix, JOB_CONTROL_PREFIX } from '../../../src/platform/process/isolate.ts';
import { killTaggedProcesses } from '../../../src/platform/process/kill.ts';
import { buildCheckLaunch } from '../../../src/platform/process/shell-command.ts';
import { getProcessFiles, getStopFile } from '../../../src/platform/process/step-files.ts';
import { superviseProcess } from '../../../src/platform/process/supervisor.ts';
import { wrapInSandbox } from '../../../src/platform/sandbox/index.ts';
import { findProcesses } from '../../e2e/support/faults.ts';
import { HAS_SANDBOX } from '../../support/sandbox.ts';

const MODES = [
  { mode: 'without the sandbox', prefix: buildIsolationPrefix() },
  { mode: 'with job control in place of setsid', prefix: buildIsolationPrefix(JOB_CONTROL_PREFIX) },
  ...(HAS_SANDBOX ? [{ mode: 'in the sandbox', prefix: buildIsolationPrefix(), isSandboxed: true }] : []),
];

describe.each(MODES)('a supervised program $mode', ({ prefix, isSandboxed }) => {
  function createProcess(text, { script = '', limits = {}, command = undefined } = {}) {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'isolate-')));
    const [cwd, dir, tag] = [join(root, 'work'), join(root, 'process'), randomUUID()];
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'script'), `#!/bin/sh\n${script}`, { mode: 0o755 });
    onTestFinished(async () => {
      await killTaggedProcesses(tag);
      rmSync(root, { recursive: true });
    });
    const env = { PATH: process.env.PATH, HOME: root };
    const program = command ? { command, env } : buildCheckLaunch(text, env);
    const access = { write: [cwd], readOnly: [], discard: [], hide: [], visible: [] };
    const launch = async () => {
      const wrapped = isSandboxed
        ? await wrapInSandbox({ ...program, ...access, prefix, cwd })
        : { env: program.env, command: [...prefix, ...program.command] };
      return { ...wrapped, cwd, stdin: 'input\n' };
    };
    async function run() {
      const result = await superviseProcess({ dir, tag, launch, limits: { totalMs: 60_000, ...limits } });
      const files = getProcessFiles(dir);
      return { ...result, stdout: readFileSync(files.stdout, 'utf8'), stderr: readFileSync(files.stderr, 'utf8') };
    }
    const waitUntilReady = () => vi.waitUntil(() => existsSync(join(cwd, 'ready')), { timeout: 30_000 });
    return { root, dir, tag, run, waitUntilReady };
  }

  /** A duration for `sleep` that identifies its process, even without an environment. */
  const createMarker = () => `600.${Math.floor(Math.random() * 1e9)}`;
  const expectNoProcess = (marker) => expect.poll(() => findProcesses(marker), { timeout: 30_000 }).toEqual([]);

  test('reopening stdout or stderr erases nothing', async () => {
    const text = 'echo 1; echo 2 > /dev/stderr; echo 3 > /dev/stdout; echo 4 | tee /dev/stderr; echo 5 >&2; exit 3';
    expect(await createProcess(text).run()).toMatchObject({ exit: 3, stdout: '1\n2\n3\n4\n4\n5\n' });
  });

  test('stdin, stdout and stderr stay apart, and all output is there at the exit', async () => {
    const command = ['sh', '-c', 'cat; echo 1 >&2; echo 2 > /dev/stderr; head -c 3000000 /dev/zero'];
    const { exit, stdout, stderr } = await createProcess('', { command }).run();
    expect([exit, stdout.slice(0, 6), stdout.length, stderr]).toEqual([0, 'input\n', 3_000_006, '1\n2\n']);
  });

  test.each([
    ['kill 0', 0],
    ['kill 0', 5],
    ['kill -- -$$', 0],
    ['kill -s INT 0', 0],
  ])('a script that cleans up with `%s` keeps its output and exit status %i', async (cleanUp, exit) => {
    const script = `trap : TERM INT; trap '${cleanUp}; echo cleaned' EXIT; sleep 600 & echo tested; exit ${exit}`;
    expect(await createProcess('./script', { script }).run()).toMatchObject({ exit, stdout: 'tested\ncleaned\n' });
  });

  test('`pkill -f` finds only the process that the check started', async () => {
    const marker = createMarker();
    const text = `sleep ${marker} & until pkill -f 'sleep ${marker}'; do :; done; wait; echo survived`;
    expect(await createProcess(text).run()).toMatchObject({ exit: 0, stdout: expect.stringContaining('survived') });
  });

  test('it can be interrupted', async () => {
    expect(await createProcess('kill -s INT $$; echo ignored').run()).toMatchObject({ exit: 130, stdout: '' });
  });

  test('a background process that holds the stream is killed', async () => {
    const marker = createMarker();
    const text = `env -i /bin/sleep ${marker} & echo started`;
    expect(await createProcess(text).run()).toMatchObject({ exit: 0, stdout: 'started\n' });
    await expectNoProcess(marker);
  });

  test('a daemon that holds the stream does not block the exit', async () => {
    const text = `node -e "child_process.spawn('sleep', ['600'], { detached: true, stdio: 'inherit' }).unref()"; exit 4`;
    expect(await createProcess(text).run()).toMatchObject({ exit: 4 });
  });

  test('a stop lets it finish its output, and ends its children', async () => {
    const marker = createMarker();
    const text = `trap 'sleep 1; echo saved; exit 0' TERM; env -i /bin/sleep ${marker} & : > ready; wait`;
    const { root, tag, run, waitUntilReady } = createProcess(text);
    const resultPromise = run();
    await waitUntilReady();
    writeFileSync(getStopFile(root), '');
    await killTaggedProcesses(tag);
    expect(await resultPromise).toMatchObject({
      terminationReason: 'stopped',
      stdout: expect.stringContaining('saved'),
    });
    await expectNoProcess(marker);
  });

  test('a timeout ends its children', async () => {
    const marker = createMarker();
    const { run } = createProcess(`env -i /bin/sleep ${marker} & wait`, { limits: { totalMs: 100 } });
    expect(await run()).toMatchObject({ terminationReason: 'timeout' });
    await expectNoProcess(marker);
  });

  test("SIGKILL to the supervisor's group ends it, even without an environment", async () => {
    const marker = createMarker();
    const { dir, run, waitUntilReady } = createProcess(`: > ready; exec env -i /bin/sleep ${marker}`);
    const resultPromise = run();
    await waitUntilReady();
    process.kill(-Number(readFileSync(getProcessFiles(dir).claim, 'utf8')), 'SIGKILL');
    expect(await resultPromise).toMatchObject({ terminationReason: 'lost' });
    await expectNoProcess(marker);
  });
});
