// Symbolic links into a checkout, such as those that `npm link` creates.
import { type Dirent, existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Env } from '../../../platform/process/spawn.ts';
import { findWorktreePath, type Redirect, type UserCheckout } from './checkout.ts';

const LINK_SEARCH_PATHS = ['PATH', 'NODE_PATH'];

interface Listing {
  changedAt: number;
  entries: Dirent[];
}

/** Resolving every link in `/usr/bin` takes longer than a quick check. An entry lasts as long as the inspected checkout. */
const entryCache = new WeakMap<UserCheckout, Map<string, Listing>>();

/** The entries of `directory`, and of its npm scopes, that link to the project's code in a checkout. */
function listCheckoutLinks(directory: string, redirects: Redirect[]): { name: string; target: string }[] {
  return listScopesAndLinks(directory, redirects).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory())
      return listCheckoutLinks(path, redirects).map(({ name, target }) => ({ name: join(entry.name, name), target }));
    const target = findWorktreePath(redirects, path)?.path;
    return target ? [{ name: entry.name, target }] : [];
  });
}

/** The npm scopes in `directory`, and its links into a checkout. It is read again once it has changed. */
function listScopesAndLinks(directory: string, redirects: Redirect[]): Dirent[] {
  const checkout = redirects[0]?.checkout;
  const stats = isAbsolute(directory) && existsSync(directory) ? statSync(directory) : undefined;
  if (!checkout || !stats?.isDirectory()) return [];
  const cache = entryCache.get(checkout) ?? new Map<string, Listing>();
  entryCache.set(checkout, cache);
  const cached = cache.get(directory);
  if (cached?.changedAt === stats.ctimeMs) return cached.entries;
  const entries = readdirSync(directory, { withFileTypes: true }).filter((entry) =>
    entry.isSymbolicLink()
      ? findWorktreePath(redirects, join(directory, entry.name))
      : entry.isDirectory() && entry.name.startsWith('@'),
  );
  cache.set(directory, { changedAt: stats.ctimeMs, entries });
  return entries;
}

/**
 * For each directory of `PATH` or `NODE_PATH` that has links into a checkout, creates one under `shimDirectory` with
 * links into the worktree. Returns the variables with each of those inserted before the original.
 */
export function createLinkShims(env: Env, redirects: Redirect[], shimDirectory: string): Env {
  const variables = LINK_SEARCH_PATHS.flatMap((variable) => {
    const directories = env[variable]?.split(delimiter).flatMap((directory, index) => {
      const shim = join(shimDirectory, `${variable}-${index}`);
      const links = listCheckoutLinks(directory, redirects);
      for (const { name, target } of links) replaceLink(join(shim, name), target);
      return links.length > 0 ? [shim, directory] : [directory];
    });
    return directories ? [[variable, directories.join(delimiter)]] : [];
  });
  return Object.fromEntries(variables);
}

/** A `setup` that runs `npm link NAME` leaves a link to the checkout among the worktree's packages. */
export function redirectPackageLinks(redirects: Redirect[]): void {
  for (const { worktree } of redirects) {
    const packages = join(worktree, 'node_modules');
    for (const { name, target } of listCheckoutLinks(packages, redirects)) replaceLink(join(packages, name), target);
  }
}

function replaceLink(path: string, target: string): void {
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  symlinkSync(target, path);
}
