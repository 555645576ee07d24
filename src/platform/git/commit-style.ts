import { accessSync, constants, existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type CommitStyle, inferCommitStyle } from '../../engine/commit-style.ts';
import { readConfigEntries } from './config.ts';
import { runGit, splitNulSeparated, tryGit } from './git.ts';
import { resolveCommonDir } from './remote.ts';
import type { Clone } from './types.ts';

/** How a repository expects commit messages to be written, and what enforces that. */
export interface CommitRules {
  style: CommitStyle;
  /** The `commit-msg` hook that is installed in the user's checkout. */
  hook?: string;
  /** Tracked files configure commitlint or a `commit-msg` hook, which setup may install. */
  isLintConfigured: boolean;
}

const COMMITLINT_FILE = /^(\.commitlintrc|commitlint\.config)\b/;
const HOOK_FILE = /(^|\/)commit-msg$/;
/** Files that can declare a hook or embed commitlint's settings. */
const HOOK_MANAGER_FILES = [
  'package.json',
  '.pre-commit-config.yaml',
  'lefthook.*',
  '.lefthook.*',
  '.simple-git-hooks*',
];
const HOOK_DIRECTORIES = ['.husky/', '.githooks/', '.hooks/', 'githooks/', 'hooks/', '.github/hooks/'];

const cachedRules = new WeakMap<Clone['repo'], Promise<CommitRules>>();

/** Read from the run's base commit, once for each `clone.repo` object. */
export function getCommitRules(clone: Clone): Promise<CommitRules> {
  const rules = cachedRules.get(clone.repo) ?? readCommitRules(clone);
  cachedRules.set(clone.repo, rules);
  rules.catch(() => cachedRules.delete(clone.repo));
  return rules;
}

async function readCommitRules(clone: Clone): Promise<CommitRules> {
  const { baseCommit } = clone.repo;
  const logOptions = ['--no-merges', '--no-show-signature', '--format=%an%x00%s', '--max-count=60'];
  const grepOptions = ['--quiet', '--extended-regexp', 'commit-msg|"commitlint" *:'];
  const [log, listing, declaration, hook] = await Promise.all([
    runGit(clone.dir, ['log', ...logOptions, '--invert-grep', '--grep=^Codearmy-Run: ', baseCommit, '--'], clone),
    runGit(clone.dir, ['ls-tree', '-z', '--name-only', baseCommit, '--', '.', ...HOOK_DIRECTORIES], clone),
    tryGit(clone.dir, ['grep', ...grepOptions, baseCommit, '--', ...HOOK_MANAGER_FILES], clone),
    findInstalledHook(clone),
  ]);
  const files = splitNulSeparated(listing);
  const hasCommitlint = files.some((name) => COMMITLINT_FILE.test(name));
  const subjects = log.split('\n').flatMap((line) => {
    const [author = '', subject] = line.split('\0');
    return subject && !author.endsWith('[bot]') ? subject : [];
  });
  return {
    style: inferCommitStyle(subjects, hasCommitlint),
    hook,
    isLintConfigured: hasCommitlint || declaration.code === 0 || files.some((name) => HOOK_FILE.test(name)),
  };
}

async function findInstalledHook({ repo, env }: Clone): Promise<string | undefined> {
  if (repo.isUrl || !existsSync(join(repo.source, '.git'))) return undefined;
  // The last entry is the override that every git command of codearmy has.
  const entries = await readConfigEntries(repo.source, ['--type=path', '--get-regexp', '^core\\.hookspath$'], env);
  const directory = entries.at(-2)?.[1] ?? join(await resolveCommonDir(repo.source, env), 'hooks');
  const hook = resolve(repo.source, directory, 'commit-msg');
  try {
    accessSync(hook, constants.X_OK);
    return hook;
  } catch {
    return undefined;
  }
}
