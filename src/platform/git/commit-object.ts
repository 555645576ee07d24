import { exec } from '../process/exec.ts';
import { buildGitEnv } from './environment.ts';
import { getStdoutOrThrow, runGit } from './git.ts';
import type { Clone } from './types.ts';

interface Identity {
  name: string;
  email: string;
  /** In git's raw format. */
  date: string;
}

export interface CommitObject {
  id: string;
  tree: string;
  parents: string[];
  author: Identity;
  committer: Identity;
  message: string;
  isSigned: boolean;
}

export async function readCommit(clone: Clone, id: string): Promise<CommitObject> {
  const text = await runGit(clone.dir, ['cat-file', 'commit', id], clone);
  const [header = '', message = ''] = text.split(/\n\n(.*)/s, 2);
  const readIdentity = (role: string): Identity => {
    const [, name = '', email = '', date = ''] = new RegExp(`^${role} (.*?) ?<(.*)> (.+)$`, 'm').exec(header) ?? [];
    return { name, email, date };
  };
  return {
    id,
    tree: /^tree (\w+)/.exec(header)?.[1] ?? '',
    parents: header.match(/(?<=^parent )\w+/gm) ?? [],
    author: readIdentity('author'),
    committer: readIdentity('committer'),
    message,
    isSigned: /^gpgsig/m.test(header),
  };
}

/** The arguments, environment variables and input with which git writes `commit`. */
export function getCommitTreeCall({ tree, parents, author, committer, message }: CommitObject) {
  const variables = Object.entries({ AUTHOR: author, COMMITTER: committer }).flatMap(([role, identity]) => [
    [`GIT_${role}_NAME`, identity.name],
    [`GIT_${role}_EMAIL`, identity.email],
    [`GIT_${role}_DATE`, `@${identity.date}`],
  ]);
  return {
    args: ['commit-tree', tree, ...parents.flatMap((parent) => ['-p', parent])],
    identity: Object.fromEntries(variables) as Record<string, string>,
    input: message,
  };
}

/** Returns a copy of the commit `id` with another `message`. Deterministic. */
export async function rewordCommit(clone: Clone, id: string, message: string): Promise<string> {
  const { args, identity, input } = getCommitTreeCall({ ...(await readCommit(clone, id)), message });
  const env = { ...buildGitEnv(clone), ...identity };
  return getStdoutOrThrow(await exec({ command: ['git', ...args], cwd: clone.dir, env, input })).trim();
}
