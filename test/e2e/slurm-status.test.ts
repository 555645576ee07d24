import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { runRemoteScript } from '../../src/integrations/jobs/slurm/host.ts';
import { parseJobStatus } from '../../src/integrations/jobs/slurm/parse-status.ts';
import { BATCH_SCRIPT, buildPollScript, buildSubmitScript } from '../../src/integrations/jobs/slurm/scripts.ts';
import { startCluster, type TestCluster } from '../support/slurm.ts';

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.close());

async function submitJob(name: string, command: string, sbatchArgs: string[] = []) {
  const env = { ...cluster.env, PATH: `${cluster.bin}:/usr/bin:/bin` };
  const target = { name, env, cluster: { ...cluster.direct, sshArgs: [], sbatchArgs } };
  const directory = join(cluster.direct.workdir, name);
  mkdirSync(join(directory, 'work'), { recursive: true });
  writeFileSync(join(directory, 'job.sh'), BATCH_SCRIPT);
  writeFileSync(join(directory, 'command.sh'), command);
  await runRemoteScript(target, buildSubmitScript(target));
  /** Polls until `check` accepts the poll script's output. */
  return (check) =>
    vi.waitFor(async () => check(await runRemoteScript(target, buildPollScript(target, { stdout: 0, stderr: 0 }))), {
      timeout: 60_000,
      interval: 300,
    });
}

/** The status once Slurm, which has no accounting here, has purged the job. */
const parsePurgedStatus = (output) => parseJobStatus({ ...output, queue: undefined });

test.concurrent("a job beyond its partition's time limit is rejected", async () => {
  const waitFor = await submitJob('long', 'true', ['--partition=short', '--time=10']);
  await waitFor((output) =>
    expect(parseJobStatus(output)).toMatchObject({
      state: 'rejected',
      note: expect.stringMatching(/PartitionTimeLimit/),
    }),
  );
});

test.concurrent('a job that ignores SIGTERM still records its signal and its time', async () => {
  const waitFor = await submitJob('signalled', "trap '' TERM; sleep 1; echo started; sleep 600");
  await waitFor((output) => expect(output.stdout).toBeDefined());
  cluster.run('scancel', '-n', 'signalled');
  await waitFor((output) => {
    expect(parsePurgedStatus(output)).toMatchObject({ state: 'cancelled' });
    expect(parsePurgedStatus(output).ms).toBeGreaterThanOrEqual(1000);
  });
});
