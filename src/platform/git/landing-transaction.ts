// Moves a local base branch, and its checkout, as a transaction. The commit point is the update of the ref.
//
// An intent file is written first. Git then writes the files against a private index, while `index.lock` holds the
// intent's id: that proves whose lock it is, and leaves the user's index valid for a rollback.
import { randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { getErrorCode } from '../../lib/errors.ts';
import { readTextIfExists } from '../fs/files.ts';
import { readCommandLine } from '../process/identity.ts';
import { killTaggedProcesses, TAG_VARIABLE } from '../process/kill.ts';
import { runGit, runGitScript } from './git.ts';
import { rollBackFiles } from './landing-rollback.ts';
import { removeStaleLock } from './publish.ts';
import { FETCH_ARGS, resolveCommonDir } from './remote.ts';
import { runScriptInNewSession } from './session-script.ts';
import type { Clone } from './types.ts';

const ObjectId = z.string().regex(/^[0-9a-f]+$/);
const LandingIntent = z.object({
  id: z.uuid(),
  pid: z.int().positive(),
  commandLine: z.string(),
  ref: z.string(),
  from: ObjectId,
  to: ObjectId,
  checkout: z.object({ directory: z.string(), index: z.string() }).optional(),
});
type LandingIntent = z.infer<typeof LandingIntent>;
type RefUpdate = Pick<LandingIntent, 'ref' | 'from' | 'to'>;

const getPrivateIndex = (index: string): string => `${index}.codearmy`;

const UPDATE_CHECKOUT_SCRIPT = `
index=$1 private=$2 ref=$3 from=$4 to=$5
if git rev-parse --quiet --verify MERGE_HEAD; then echo 'a merge is in progress' >&2; exit 1; fi
if [ "$(git symbolic-ref HEAD)" != "$ref" ]; then echo "$ref is no longer checked out" >&2; exit 1; fi
cp -p "$index" "$private"
export GIT_INDEX_FILE="$private"
git update-index -q --refresh
git read-tree -m -u "$from" "$to"
git update-ref ORIG_HEAD "$from"
git update-ref -m 'codearmy land: Fast-forward' "$ref" "$to" "$from"
mv -f "$private" "$index"`;

/** Starts from the user's index, because the user may have removed the lock and staged changes since the crash. */
const UPDATE_INDEX_SCRIPT = `
cp -p "$1" "$2"
GIT_INDEX_FILE=$2 git read-tree -m -i "$3" "$4"
GIT_INDEX_FILE=$2 git update-index -q --refresh
mv -f "$2" "$1"`;

/**
 * Returns the function that fast-forwards `ref` of the source, which is checked out in `directory` if that is given.
 * All lookups happen here, so that the function starts no process that Ctrl-C can reach.
 */
export async function prepareTransaction(clone: Clone, update: RefUpdate, directory?: string) {
  const file = await getIntentFile(clone);
  const checkout = directory ? { directory, index: await getGitPath(clone, directory, 'index') } : undefined;
  const commandLine = (await readCommandLine(process.pid)) ?? '';
  return () => commitTransaction(clone, file, { ...update, id: randomUUID(), pid: process.pid, commandLine, checkout });
}

/** A failure is rolled back, then rethrown. */
async function commitTransaction(clone: Clone, file: string, intent: LandingIntent): Promise<void> {
  const { ref, from, to, checkout } = intent;
  const env = { ...clone.env, [TAG_VARIABLE]: intent.id };
  createExclusively(file, JSON.stringify(intent));
  try {
    if (checkout) {
      createExclusively(`${checkout.index}.lock`, intent.id);
      const args = [checkout.index, getPrivateIndex(checkout.index), ref, from, to];
      await runScriptInNewSession(checkout.directory, UPDATE_CHECKOUT_SCRIPT, args, { env });
    } else {
      await runScriptInNewSession(clone.repo.source, 'git "$@"', [...FETCH_ARGS, '--', clone.dir, `${to}:${ref}`], {
        env,
      });
    }
  } catch (error) {
    await recoverLanding(clone);
    throw error;
  }
  releaseTransaction(file, intent);
}

export async function hasInterruptedLanding(clone: Clone): Promise<boolean> {
  // An unreachable repository is reported by the caller's next step.
  return !clone.repo.isUrl && existsSync(await getIntentFile(clone).catch(() => ''));
}

/** Completes an interrupted transaction that had passed its commit point, and rolls back one that had not. */
export async function recoverLanding(clone: Clone): Promise<void> {
  const file = await getIntentFile(clone);
  const text = readTextIfExists(file);
  // An empty file means that its writer was killed before it had changed anything.
  if (!text) return rmSync(file, { force: true });
  const intent = LandingIntent.parse(JSON.parse(text));
  const { id, pid, commandLine, ref, checkout } = intent;
  if (pid !== process.pid && (await readCommandLine(pid)) === commandLine)
    throw new Error(`Process ${pid} is landing in ${clone.repo.source}. Try again when it has exited.`);

  await killTaggedProcesses(id);
  const hasCheckout = checkout && existsSync(checkout.directory);
  for (const name of hasCheckout ? [ref, 'HEAD', 'ORIG_HEAD'] : [ref])
    await removeStaleLock(
      await getGitPath(clone, hasCheckout ? checkout.directory : clone.repo.source, `${name}.lock`),
    );
  // The private index exists from before the first write to the checkout until after the last.
  if (hasCheckout && existsSync(getPrivateIndex(checkout.index))) await recoverCheckout(clone, intent, checkout);
  releaseTransaction(file, intent);
}

async function recoverCheckout(
  clone: Clone,
  { id, from, to }: LandingIntent,
  checkout: NonNullable<LandingIntent['checkout']>,
) {
  const { directory, index } = checkout;
  const privateIndex = getPrivateIndex(index);
  if (readTextIfExists(`${index}.lock`) !== id) createExclusively(`${index}.lock`, id);
  rmSync(`${privateIndex}.lock`, { force: true });
  const options = { env: { ...clone.env, [TAG_VARIABLE]: id } };
  const head = (await runGit(directory, ['rev-parse', 'HEAD'], options)).trim();
  if (head === to) await runGitScript(directory, UPDATE_INDEX_SCRIPT, [index, privateIndex, from, to], options);
  else await rollBackFiles({ directory, scratchIndex: privateIndex, from, to, env: options.env });
}

function releaseTransaction(file: string, { id, checkout }: LandingIntent): void {
  if (checkout) {
    rmSync(getPrivateIndex(checkout.index), { force: true });
    if (readTextIfExists(`${checkout.index}.lock`) === id) rmSync(`${checkout.index}.lock`);
  }
  rmSync(file);
}

function createExclusively(file: string, text: string): void {
  try {
    writeFileSync(file, text, { flag: 'wx' });
  } catch (error) {
    if (getErrorCode(error) !== 'EEXIST') throw error;
    throw new Error(`${file} exists: another process is using the repository, or has crashed in it`);
  }
}

const getIntentFile = async ({ repo, env }: Clone): Promise<string> =>
  join(await resolveCommonDir(repo.source, env), 'codearmy-landing.json');

const getGitPath = async (clone: Clone, directory: string, name: string): Promise<string> =>
  (await runGit(directory, ['rev-parse', '--path-format=absolute', '--git-path', name], clone)).replace(/\n$/, '');
