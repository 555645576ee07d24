import { execa } from 'execa';
import { afterAll, test } from 'vitest';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { expectExit } from './support/faults.ts';
import { runAndExpectExit } from './support/outcome.ts';
import { createParamsAction, createTrials } from './support/trials.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test("`accept` is refused while the user's own commit is on the trial's branch", async () => {
  const run = createTrials(environment, {
    file: { hypotheses: ['Unroll the loop', 'Cache the table'] },
    agent: ({ role, task }) =>
      role === 'executor' ? createParamsAction(task === 'trial-1' ? 'MS=50' : 'MS=70') : undefined,
  });
  const [, { branch }] = (await runAndExpectExit(0, run, ['--local'])).trials;
  run.project.runGit('switch', branch);
  run.project.runGit('revert', '--no-edit', 'HEAD');
  run.project.runGit('switch', 'main');
  const output = await expectExit(run.runCommand('accept', 'trial-2'), 2);
  await execa('sh', ['-ec', output.match(/: (git .*)$/)[1]], { env: environment.env, extendEnv: false });
  await expectExit(run.runCommand('accept', 'trial-2'));
});
