import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { createSharedServiceEnvironment } from './support/environment.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('the demo completes a campaign with a rework and a conflict, and says that its agents are scripted', async () => {
  const { exitCode, stdout, stderr } = await environment.runCli(['demo', '--json'], {
    env: { TMPDIR: environment.dir },
  });
  expect(exitCode, stderr).toBe(0);
  expect(stderr).toMatch(/scripted[\s\S]*needs rework[\s\S]*merge conflict/);
  const { state, tasks, dir } = JSON.parse(stdout);
  expect([state, ...tasks.map((item) => item.state)]).toEqual(['completed', 'done', 'done', 'done', 'done']);
  expect(readFileSync(`${dir}/reports/final-report.md`, 'utf8')).toContain('src/top.js');
});
