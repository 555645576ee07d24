import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import which from 'which';
import { createSharedServiceEnvironment, createTask } from './support/environment.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);
symlinkSync(which.sync('ssh-keygen'), join(environment.env.PATH, 'ssh-keygen'));

const HOOK = `#!/bin/sh
head -n 1 "$1" | grep -q '^SHOP-' || { echo 'Start with a ticket'; exit 1; }
grep -q '^Signed-off-by: .* <.*>$' "$1" || { echo 'Missing Signed-off-by'; exit 1; }
echo 'Change-Id: I123' >> "$1"`;

test('a sandboxed run installs hooks privately, obeys the commit-msg hook, and is signed when it lands', async () => {
  const project = environment.createRepo();
  const key = join(environment.env.HOME, 'signing-key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', 'passphrase', '-f', key]);
  writeFileSync(`${key}.askpass`, '#!/bin/sh\necho passphrase', { mode: 0o755 });
  writeFileSync(join(project.path, '.git/hooks/commit-msg'), HOOK, { mode: 0o755 });
  for (const setting of [
    ['commit.gpgsign', 'true'],
    ['gpg.format', 'ssh'],
    ['user.signingkey', key],
  ])
    project.runGit('config', ...setting);
  writeFileSync(join(project.path, '.python-version'), '3.99');

  const messages = ['Add a cart', 'SHOP-1 Add a cart\n\nCustomers asked for it.'];
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A')],
    config: {
      sandbox: true,
      setup: ['git config core.hooksPath .githooks', 'cp README.md .git/hooks/pre-push'],
      verify: ['git diff main...HEAD', `test -z "$(cat ${key})"`, 'grep 3.99 ../.python-version'],
    },
    agent({ role, cwd }) {
      if (role === 'reviewer') {
        // Outside the sandbox, git does not see what setup wrote.
        expect(existsSync(join(cwd, '.git/hooks'))).toBe(false);
      }
      if (role !== 'executor' && role !== 'debugger') return undefined;
      return { sh: 'echo cart > cart.txt', reply: { status: 'done', commit_message: messages.shift() } };
    },
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(run.getCalledRoles('A')).toEqual(['executor', 'debugger', 'reviewer']);
  expect(run.calls.find(({ role }) => role === 'debugger').prompt).toContain('Start with a ticket');
  expect(readFileSync(join(project.path, '.git/config'), 'utf8')).not.toMatch(/hooks/i);

  const env = { SSH_ASKPASS: `${key}.askpass`, SSH_ASKPASS_REQUIRE: 'force' };
  const landing = await environment.runCli(['land', run.id], { env });
  expect(landing.exitCode, landing.all).toBe(0);
  const commit = project.runGit('cat-file', 'commit', 'main');
  expect(commit).toMatch(/^gpgsig /m);
  const trailers = `Codearmy-Run: ${run.id}\nCodearmy-Task: A\nSigned-off-by: ${/^author (.*>)/m.exec(commit)[1]}`;
  expect(commit).toContain(`\nSHOP-1 Add a cart\n\nCustomers asked for it.\n\n${trailers}\nChange-Id: I123`);
});
