import { closeSync, existsSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createHome } from '../../src/platform/home/create.ts';
import { getHomePaths, getRunPaths } from '../../src/platform/home/paths.ts';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { readLogSince } from '../../src/platform/process/log.ts';
import { configureServiceLog, createErrorHandler, getLogger } from '../../src/platform/process/logger.ts';
import { tryLock } from '../../src/platform/process/mutex.ts';
import { createLogRedactor } from '../../src/service/log-redactor.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createTempDirectory } from './support.ts';

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

function openLog() {
  const home = getHomePaths(createTempDirectory());
  createHome(home);
  const lines = [];
  vi.spyOn(console, 'error').mockImplementation((line) => lines.push(line));
  configureServiceLog(createLogRedactor(home));
  return { home, lines, paths: getRunPaths(home, 'first') };
}

describe('an entry', () => {
  test('is JSON with the time, level, message, fields and the error with its cause', () => {
    const { lines } = openLog();
    createErrorHandler('Cannot sync', { run: 'first' })(new TypeError('outer', { cause: new Error('inner') }));
    expect(lines.map((line) => JSON.parse(line))).toEqual([
      {
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        level: 'error',
        message: 'Cannot sync',
        run: 'first',
        error: { type: 'TypeError', message: 'outer: inner', stack: expect.stringContaining('log.test.ts') },
      },
    ]);
  });

  test("omits an error's other properties", () => {
    const { lines } = openLog();
    const error = new Error('401');
    error.headers = { authorization: 'Bearer unknown' };
    getLogger().error({ error }, 'Cannot sync');
    expect(Object.keys(JSON.parse(lines[0]).error)).toEqual(['type', 'message', 'stack']);
  });

  test('masks the secrets of the environment and of runs, even beside an unreadable file', async () => {
    vi.stubEnv('SERVICE_TOKEN', 'service-secret-1');
    const { lines, paths } = openLog();
    await saveShellEnv(paths, { API_KEY: 'shell-"secret"-2' }, {});
    writeFileSync(paths.forgeToken, JSON.stringify({ tokens: { url: 'forge-secret-3' } }));
    writeFileSync(paths.chatSecrets, JSON.stringify({ env: { FEISHU_APP_SECRET: 'chat-secret-4' } }));
    writeFileSync(paths.roleEnv, '{');
    getLogger().error({ error: new Error('shell-"secret"-2 forge-secret-3 chat-secret-4') }, 'service-secret-1');
    expect(JSON.parse(lines[0]).error.message).toBe('******** ******** ********');
    expect(lines[0]).not.toMatch(/-secret-\d/);
  });
});

describe('a failed start', () => {
  test('shows entries as text, and other lines as they are', () => {
    const { home, lines } = openLog();
    getLogger().fatal({ run: 'first', error: new Error('No port') }, 'The service failed');
    const file = join(home.root, 'log');
    writeFileSync(file, `${lines[0]}\nplain text\n{"level":"err\n`);
    expect(readLogSince(file, 0)).toMatch(
      /^\S+ FATAL The service failed run="first": No port\nplain text\n\{"level":"err$/,
    );
  });

  test.runIf(existsSync('/dev/full'))('keeps its exit code when the log cannot be written', async () => {
    const { home } = openLog();
    const { lock } = await tryLock(getServiceFiles(home).serviceLock, () => {});
    const descriptor = openSync('/dev/full', 'w');
    const { exitCode } = await execa(
      process.execPath,
      [fileURLToPath(new URL('../../dist/worker.js', import.meta.url))],
      {
        env: { HOME: home.root, CODEARMY_HOME: home.root },
        extendEnv: false,
        stderr: descriptor,
        reject: false,
      },
    );
    closeSync(descriptor);
    lock.release();
    expect(exitCode).toBe(2);
  });
});
