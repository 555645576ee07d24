import { expect, test } from 'vitest';
import { campaignSteps } from '../../src/kinds/campaign/steps/index.ts';
import { probeHostCapabilities } from '../../src/remote/capabilities.ts';
import { saveShellEnv } from '../../src/store/secrets.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';

test('a host is probed only for the roles that can run remotely', async () => {
  const createAgents = (program: string) => [{ agent: 'command', command: [program], args: [], env: {} }];
  async function probeRoles(roles: object) {
    const { paths, record } = createScriptedRun({ verify: [], config: { sandbox: false, roles } });
    await saveShellEnv(paths, { PATH: '/usr/bin:/bin' }, {});
    return probeHostCapabilities(record, campaignSteps, undefined, 2);
  }
  const [installed, missing] = [createAgents('true'), createAgents('no-such-agent')];
  expect(await probeRoles({ planner: missing, acceptor: missing, executor: installed })).toEqual({
    slots: 2,
    roles: ['executor'],
  });
  expect(await probeRoles({ planner: installed, executor: missing })).toMatchObject({
    slots: 0,
    note: expect.stringContaining('It cannot be the executor.'),
  });
});
