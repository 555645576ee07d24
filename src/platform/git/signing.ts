// Commits are created unsigned, which is deterministic, and then copied with a signature. A ref maps each original to
// its copy, so a repeat returns the same commits although signatures differ.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { AppError, getErrorMessage } from '../../lib/errors.ts';
import { omitUndefined } from '../../lib/omit-undefined.ts';
import { TAG_VARIABLE } from '../process/kill.ts';
import { createErrorHandler } from '../process/logger.ts';
import type { Env } from '../process/spawn.ts';
import { type CommitObject, getCommitTreeCall, readCommit } from './commit-object.ts';
import { getConfigDirectory } from './config.ts';
import { buildGitEnv } from './environment.ts';
import { getStdoutOrThrow, runGit, stripCredentials, tryGit } from './git.ts';
import { compareRef } from './publish.ts';
import { getSignedRef, updateRefs } from './refs.ts';
import { resolveSourceRef } from './remote.ts';
import { getSigningConfig, readSigningConfig, type SigningConfig } from './signing-config.ts';
import type { Clone } from './types.ts';

/** A signer that takes longer is waiting for a person, for example to touch a hardware key. */
const UNATTENDED_TIMEOUT_MS = 20_000;

/** In this mode gpg uses a cached passphrase, and fails instead of opening a prompt. */
const UNATTENDED_GPG_SCRIPT = '#!/bin/sh\nexec "$CODEARMY_GPG" --batch --pinentry-mode loopback "$@"\n';

/** Returns the id of a signed copy of `commit`. */
type Signer = (commit: CommitObject) => Promise<string>;
type OnProgress = (message: string) => void;

const getDeferralFile = (cloneDirectory: string): string => join(cloneDirectory, 'signing-deferred');

/** Whether the result keeps its unsigned commits, so that only copies of them are signed. */
export const isSigningDeferred = (cloneDirectory: string): boolean => existsSync(getDeferralFile(cloneDirectory));

/**
 * Signs the commits that `tip` has and `excluded` lack, if the run signs. Returns a function that maps each to its
 * replacement. If the signer fails or needs a person, the run's remaining commits stay unsigned until `signResult`.
 */
export async function signUnattended(clone: Clone, tip: string, excluded: string[]) {
  const keepUnsigned = (commit: string) => commit;
  const signing = await getSigningConfig(clone.repo, clone.env);
  if (!(clone.sign ?? signing.isEnabled)) return keepUnsigned;
  if (isSigningDeferred(clone.dir) && !(await findSignedCopy(clone, tip))) return keepUnsigned;
  let signerError: unknown;
  const signer = await createSigner(clone, signing, false);
  try {
    const copies = await signCommits(clone, tip, excluded, (commit) =>
      signer(commit).catch((error) => {
        signerError = error;
        throw error;
      }),
    );
    return (commit: string) => copies.get(commit) ?? commit;
  } catch (error) {
    if (error !== signerError) throw error;
    createErrorHandler('Signing is deferred until the run lands', { directory: clone.dir })(error);
    await writeFileAtomic(getDeferralFile(clone.dir), getErrorMessage(error));
    return keepUnsigned;
  }
}

/**
 * Returns the commit to land for the result `tip`, which is built on `base`: `tip` itself, or a copy whose
 * history is signed. The signer may prompt on the caller's terminal. Idempotent, and moves no branch.
 */
export async function signResult(clone: Clone, base: string, tip: string, onProgress?: OnProgress) {
  const { baseRef, branch } = clone.repo;
  const signing = await readSigningConfig(clone.repo, clone.env);
  if (!(clone.sign ?? signing.isEnabled)) return tip;
  // The caller reports an unreachable repository.
  const relation = baseRef && (await compareRef(clone, baseRef, tip).catch(() => undefined));
  if (relation === 'contains') return (await findSignedCopy(clone, tip))?.id ?? tip;
  const baseHead = baseRef && relation ? await resolveSourceRef(clone, baseRef) : undefined;
  const signer = await createInteractiveSigner(clone, signing, `merge the unsigned branch ${branch}`, onProgress);
  return (await signCommits(clone, tip, [base, baseHead ?? base], signer)).get(tip) ?? tip;
}

/** Like `signResult`, but keeps the commits that `listPushed` names. `findSignedResult` then finds the copies. */
export async function signResultForPush(
  clone: Clone,
  tip: string,
  listPushed: () => Promise<string[]>,
  onProgress?: OnProgress,
): Promise<void> {
  const signing = await readSigningConfig(clone.repo, clone.env);
  if (!(clone.sign ?? signing.isEnabled)) return;
  const signer = await createInteractiveSigner(clone, signing, 'turn signing off', onProgress);
  const copies = await signCommits(clone, tip, await listPushed(), signer);
  if (copies.size > 0) await writeFileAtomic(getDeferralFile(clone.dir), 'The result was signed for a push.');
}

/** The copy of `tip` whose history after `pushed` is signed. Returns undefined if that needs a new signature. */
export async function findSignedResult(clone: Clone, tip: string, pushed: string[]): Promise<string | undefined> {
  const unsignedError = new Error('A commit has no signed copy');
  try {
    return (await signCommits(clone, tip, pushed, () => Promise.reject(unsignedError))).get(tip) ?? tip;
  } catch (error) {
    if (error !== unsignedError) throw error;
    // The user may have turned signing off since.
    return (clone.sign ?? (await readSigningConfig(clone.repo, clone.env)).isEnabled) ? undefined : tip;
  }
}

/** `alternative` completes the error message for a signer that fails. */
async function createInteractiveSigner(
  clone: Clone,
  signing: SigningConfig,
  alternative: string,
  onProgress: OnProgress | undefined,
): Promise<Signer> {
  const signer = await createSigner(clone, signing, true);
  return (commit) => {
    onProgress?.(`Signing ${commit.id.slice(0, 10)}.`);
    return signer(commit).catch((error) => {
      const cause = `Cannot sign the commits for ${stripCredentials(clone.repo.source)} (${getErrorMessage(error)}).`;
      const remedy = `Make the signing key available and repeat the command, or ${alternative}.`;
      throw new AppError(`${cause} ${remedy}`, 'precondition_failed');
    });
  };
}

/** Returns the copies, by original id, of the user's unsigned commits in the range and of their descendants. */
async function signCommits(clone: Clone, tip: string, excluded: string[], signer: Signer) {
  // The clone may lack a commit that a person has pushed to the forge.
  const range = ['--ignore-missing', tip, '--not', ...excluded];
  const ids = await runGit(clone.dir, ['rev-list', '--reverse', '--topo-order', ...range], clone);
  const copies = new Map<string, string>();
  for (const id of ids.split('\n').filter(Boolean)) {
    const commit = await readCommit(clone, id);
    const needsSignature = !commit.isSigned && commit.committer.email === clone.repo.author.email;
    if (!needsSignature && !commit.parents.some((parent) => copies.has(parent))) continue;
    const parents = commit.parents.map((parent) => copies.get(parent) ?? parent);
    const saved = await findSignedCopy(clone, id);
    const copy =
      (saved?.parents.join() === parents.join() ? saved.id : undefined) ??
      (await findEquivalentParent(clone, { ...commit, parents })) ??
      (await signer({ ...commit, parents }));
    await updateRefs(clone, { [getSignedRef(id)]: copy });
    copies.set(id, copy);
  }
  return copies;
}

/** A merge of commits with their own signed copies, which landed earlier, is equivalent to one of its new parents. */
async function findEquivalentParent(clone: Clone, { id, tree, parents }: CommitObject): Promise<string | undefined> {
  if (parents.length < 2 || (await readCommit(clone, id)).parents.join() === parents.join()) return undefined;
  const [parent, ...others] = (await runGit(clone.dir, ['merge-base', '--independent', ...parents], clone))
    .trim()
    .split('\n');
  return parent && others.length === 0 && (await readCommit(clone, parent)).tree === tree ? parent : undefined;
}

async function findSignedCopy(clone: Clone, commit: string) {
  const { stdout } = await tryGit(clone.dir, ['rev-list', '--parents', '-1', getSignedRef(commit), '--'], clone);
  const [id, ...parents] = stdout.trim().split(' ');
  return id ? { id, parents } : undefined;
}

async function createSigner(clone: Clone, signing: SigningConfig, isInteractive: boolean): Promise<Signer> {
  const { execa } = await import('execa');
  const config = { ...signing.config };
  const gpgProgram = config['gpg.openpgp.program'] ?? config['gpg.program'] ?? 'gpg';
  if (!isInteractive && /^gpg2?$/.test(basename(gpgProgram))) {
    const wrapper = join(clone.dir, 'unattended-gpg.sh');
    await writeFileAtomic(wrapper, UNATTENDED_GPG_SCRIPT, { mode: 0o700 });
    config['gpg.program'] = wrapper;
    config['gpg.openpgp.program'] = wrapper;
  }
  const { SSH_ASKPASS, SSH_ASKPASS_REQUIRE } = clone.env;
  const overrides = {
    // Git may start the user's gpg-agent, which must outlive the run's processes.
    [TAG_VARIABLE]: undefined,
    ...(isInteractive && { SSH_ASKPASS, SSH_ASKPASS_REQUIRE }),
  };
  return async (commit) => {
    const { args, identity, input } = getCommitTreeCall({
      ...commit,
      committer: { ...commit.committer, ...clone.repo.author },
    });
    const gitEnv = buildGitEnv({ env: clone.env, config, variables: { GIT_DIR: clone.dir, CODEARMY_GPG: gpgProgram } });
    // In the user's checkout, where the relative path of a key or a program resolves.
    const subprocess = execa('git', [...args, '-S'], {
      cwd: existsSync(getConfigDirectory(clone.repo)) ? getConfigDirectory(clone.repo) : clone.dir,
      env: omitUndefined({ ...gitEnv, ...identity, ...overrides }) as Env,
      extendEnv: false,
      input,
      detached: !isInteractive,
      reject: false,
    });
    const killSigner = () => subprocess.pid && process.kill(-subprocess.pid, 'SIGKILL');
    const timer = isInteractive ? undefined : setTimeout(killSigner, UNATTENDED_TIMEOUT_MS);
    const { exitCode, stdout, stderr } = await subprocess.finally(() => clearTimeout(timer));
    return getStdoutOrThrow({ code: exitCode ?? 1, stdout, stderr });
  };
}
