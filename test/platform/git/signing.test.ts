import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import which from 'which';
import { mergeBatch } from '../../../src/platform/git/merge-queue.ts';
import { compareRef } from '../../../src/platform/git/publish.ts';
import { findSignedResult, signResult, signResultForPush } from '../../../src/platform/git/signing.ts';
import { landCommit } from './land.ts';
import { createLocalProject } from './repos.ts';

async function createProject(programs: string[]) {
  const project = await createLocalProject();
  const { env, source, runGit, commitWork, clone, base } = project;
  for (const name of programs) symlinkSync(which.sync(name), join(env.PATH, name));
  const configure = (settings) => {
    for (const [key, value] of Object.entries(settings)) runGit(source, 'config', key, value);
  };
  configure({ 'commit.gpgsign': 'yes' });
  const candidates = [await commitWork('A', { A: 'a' }), await commitWork('B', { B: 'b' })];
  const merge = async (overrides = {}) => {
    const { landed } = await mergeBatch({ ...clone, ...overrides }, { key: 'merge', tip: base, at: 1e12, candidates });
    return landed.at(-1).commit;
  };
  /** Git's verdict on the signature of each commit of the run, where `G` is a good one and `N` is none. */
  const verify = (tip) => {
    runGit(source, 'fetch', clone.dir, tip);
    return runGit(source, 'log', '--format=%G?', `${base}..${tip}`).replaceAll('\n', '');
  };
  return { ...project, configure, merge, verify };
}

/** ECDSA signatures differ each time. */
async function createSshProject(passphrase = '') {
  const project = await createProject(['ssh-keygen']);
  const key = join(project.env.HOME, 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ecdsa', '-a', '1', '-N', passphrase, '-f', key]);
  writeFileSync(`${key}.signers`, `* ${readFileSync(`${key}.pub`)}`);
  project.configure({
    'gpg.format': 'ssh',
    'user.signingkey': '../home/key',
    'gpg.ssh.allowedSignersFile': `${key}.signers`,
  });
  return { ...project, key };
}

describe('a key that needs no person', () => {
  test('signs each merged commit, and a repeat of the merge returns the same commits', async () => {
    const { merge, verify, clone, base } = await createSshProject();
    const tip = await merge();
    expect(verify(tip)).toBe('GG');
    expect([await merge(), await signResult(clone, base, tip)]).toEqual([tip, tip]);
  });

  test('signs as `commit.sign` says, whatever git says', async () => {
    const { merge, verify, clone, configure } = await createSshProject();
    expect(verify(await merge({ sign: false }))).toBe('NN');
    configure({ 'commit.gpgsign': 'false' });
    expect(verify(await merge({ repo: { ...clone.repo } }))).toBe('NN');
    expect(verify(await merge({ repo: { ...clone.repo }, sign: true }))).toBe('GG');
  });

  test('signs with gpg', async () => {
    const { merge, verify, env, configure } = await createProject(['gpg']);
    onTestFinished(() => void execFileSync(which.sync('gpgconf'), ['--kill', 'all'], { env }));
    const options = ['--batch', '--passphrase', '', '--quick-generate-key', 'key@example.com', 'ed25519'];
    execFileSync('gpg', options, { env, stdio: 'ignore' });
    configure({ 'user.signingkey': 'key@example.com' });
    expect(verify(await merge())).toBe('GG');
  });
});

describe('a key that needs a passphrase', () => {
  test('does not block a merge, and signs the result once when it lands', async () => {
    const { merge, verify, clone, base, env, key, runGitInClone } = await createSshProject('passphrase');
    const tip = await merge();
    expect(verify(tip)).toBe('NN');

    writeFileSync(`${key}.askpass`, '#!/bin/sh\necho passphrase', { mode: 0o755 });
    const attended = { ...clone, env: { ...env, SSH_ASKPASS: `${key}.askpass`, SSH_ASKPASS_REQUIRE: 'force' } };
    const signed = await signResult(attended, base, tip);
    expect(verify(signed)).toBe('GG');
    const readContent = (commit) => runGitInClone('log', '--format=%T %an %at %B', commit);
    expect(readContent(signed)).toBe(readContent(tip));

    await landCommit(clone, signed);
    expect([await signResult(clone, base, tip), await compareRef(clone, 'refs/heads/main', tip)]).toEqual([
      signed,
      'contains',
    ]);
  });

  test('signs for a push only the commits that the forge lacks, and the copies need no signer later', async () => {
    const { merge, verify, clone, base, env, key, runGitInClone } = await createSshProject('passphrase');
    const tip = await merge();
    const pushed = [base, runGitInClone('rev-parse', `${tip}^`), 'f'.repeat(40)];
    expect(await findSignedResult(clone, tip, pushed)).toBeUndefined();
    expect(await findSignedResult({ ...clone, sign: false }, tip, pushed)).toBe(tip);

    writeFileSync(`${key}.askpass`, '#!/bin/sh\necho passphrase', { mode: 0o755 });
    const attended = { ...clone, env: { ...env, SSH_ASKPASS: `${key}.askpass`, SSH_ASKPASS_REQUIRE: 'force' } };
    await signResultForPush(attended, tip, async () => pushed);
    expect(verify(await findSignedResult(clone, tip, pushed))).toBe('GN');
  });

  test('stops the landing with the cause if it is unavailable', async () => {
    const { merge, clone, base, key } = await createSshProject();
    rmSync(key);
    await expect(signResult(clone, base, await merge())).rejects.toThrow(/Cannot sign .*key.* Make the signing key/);
  });
});
