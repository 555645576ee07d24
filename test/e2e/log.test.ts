import { closeSync, existsSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { readServiceInfo } from '../../src/app/service-control/info.ts';
import { createTestEnvironment } from './support/environment.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

test.runIf(existsSync('/dev/full'))('`worker` keeps serving when its log cannot be written', async () => {
  const descriptor = openSync('/dev/full', 'w');
  onTestFinished(() => closeSync(descriptor));
  const worker = environment.runCli(['worker'], { all: false, stderr: descriptor });
  await expect.poll(() => readServiceInfo(environment.home), { timeout: 60_000 }).toBeDefined();
  // Each unreadable message is logged, and then renamed.
  for (const name of ['1.json', '2.json']) {
    const file = join(environment.home.inbox, name);
    writeFileSync(file, '{');
    await expect.poll(() => existsSync(`${file}.unreadable`), { timeout: 30_000 }).toBe(true);
  }
  await environment.runCli(['down']);
  expect((await worker).exitCode).toBe(0);
});
