import { readdirSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { writeFiles } from '../support/files.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { expectExit, REVIEW_ROLES_DISABLED } from './support/faults.ts';
import { createRealCliCampaign } from './support/real-agents.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('a run refuses an unknown MCP server, and shows one that fails to start', async () => {
  const config = { sandbox: false, roles: { ...REVIEW_ROLES_DISABLED, executor: { mcp: ['jira'] } } };
  const run = await createRealCliCampaign(environment, { tasks: ['A'], config });
  expect(await expectExit(run.start(), 2)).toContain('claude has no such MCP server');
  expect(run.turns).toEqual([]);

  writeFiles(run.home, { '.claude.json': JSON.stringify({ mcpServers: { jira: { command: 'false' } } }) });
  const message = 'MCP server jira failed to start';
  expect(await expectExit(run.start(), 0)).toContain(message);
  for (const { stdout } of await Promise.all([run.runCommand('show', 'A'), run.runCommand('status')]))
    expect(stdout).toContain(message);
  expect(readdirSync(run.paths.callSecrets, { recursive: true })).not.toContainEqual(expect.stringMatching(/\.json$/));
});
