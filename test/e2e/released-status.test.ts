// fixtures/status holds the output of `status --json` from the release that wrote each record. New fields may be added.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { createTestEnvironment } from './support/environment.ts';

const FIXTURES = fileURLToPath(new URL('../fixtures', import.meta.url));

const environment = await createTestEnvironment();
afterAll(environment.close);

test.each([
  ['format-1', 'record'],
  ['format-1-loop', 'todos'],
  ['format-1-batch', 'algorithm-notes'],
  ['format-1-trials', 'faster-deduplication'],
])('status --json of the %s record keeps every released field', async (fixture, directory) => {
  const text = readFileSync(join(FIXTURES, 'status', `${fixture}.json`), 'utf8');
  const expected = JSON.parse(text.replaceAll('{{HOME}}', environment.home.root));
  cpSync(join(FIXTURES, 'records', fixture, directory), join(environment.home.root, expected.id), { recursive: true });
  const { stdout } = await environment.runCli(['status', expected.id, '--json']);
  expect(JSON.parse(stdout)).toMatchObject(expected);
});
