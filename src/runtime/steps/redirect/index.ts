// An editable install, `npm link` or a search path can point at the user's checkout, so that checks pass whatever a
// task did. This directory points them at the worktree.
import { homedir } from 'node:os';
import { delimiter, dirname } from 'node:path';
import { isWithin } from '../../../platform/fs/files.ts';
import type { Env } from '../../../platform/process/spawn.ts';
import type { Substitution } from '../../../platform/sandbox/request.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import type { StepContext } from '../context.ts';
import { findCheckoutPath, inspectCheckout, type Redirect, type UserCheckout } from './checkout.ts';
import { createLinkShims, redirectPackageLinks } from './links.ts';
import { writePythonShim } from './python.ts';
import { prependSearchPath, redirectVariables } from './variables.ts';
import { linkVersionFiles, trustDirectory } from './version-managers.ts';
import { createSubstitution } from './view.ts';

interface RedirectRequest {
  env: Env;
  /** A directory that the process can read, for the files that redirect it. */
  shimDirectory: string;
  getWorktree?(repo: string): string;
}

/** Checkouts are inspected again after each control, since `resume` often follows a repair of the environment. */
const checkoutCache = new WeakMap<
  RunRecord,
  { controlCount: number; checkouts: Promise<(UserCheckout | undefined)[]> }
>();

/** For an agent, whose `PATH` stays as it is: a task must not be able to replace its own reviewer's program. */
export async function redirectAgent(context: StepContext, request: RedirectRequest): Promise<Env> {
  const { PATH } = request.env;
  const redirects = await listRedirects(context, request);
  const env = redirectVersionManagers(context, redirects, request);
  return { ...redirectImports(redirects, { ...request, env }), ...(PATH && { PATH }) };
}

/** For `setup`, a check or a job. In the sandbox, `substitutions` also cover what no variable can redirect. */
export async function redirectCommand(
  context: StepContext,
  commandText: string,
  request: RedirectRequest,
): Promise<{ env: Env; substitutions: Substitution[] }> {
  const { paths, spec } = context.record;
  const redirects = await listRedirects(context, request);
  const importEnv = redirectImports(redirects, {
    ...request,
    env: redirectVersionManagers(context, redirects, request),
  });
  const env = { ...importEnv, ...createLinkShims(importEnv, redirects, request.shimDirectory) };
  redirectPackageLinks(redirects);
  const { sandbox } = spec.config;
  if (!sandbox) return { env, substitutions: [] };

  const usedPaths = [
    paths.home.root,
    ...Object.values(env).flatMap((value) => value.split(delimiter)),
    ...(commandText.match(/\/[^\s'"`:;,|&<>()]+|(?<=['"])\/[^'"]+/g) ?? []),
  ];
  const isConfigured = ({ checkout }: Redirect) =>
    [...sandbox.write, ...sandbox.hide].some((path) => findCheckoutPath(checkout, path) === '');
  const substitutions = redirects
    .filter((redirect) => !isConfigured(redirect))
    .map((redirect) => createSubstitution(redirect, usedPaths, sandbox.write));
  return { env, substitutions };
}

/** Untracked modules in the checkout, such as a generated `_version.py`, which a worktree lacks. */
export async function listUntrackedModules(context: StepContext): Promise<string[]> {
  const index = context.record.spec.repos.findIndex(({ name }) => name === context.step.repo);
  const { untracked = [] } = (await inspectCheckouts(context))[index] ?? {};
  return untracked.filter((path) => /\/.*\.(py|so|node)$/.test(path));
}

function redirectVersionManagers(context: StepContext, redirects: Redirect[], request: RedirectRequest): Env {
  redirects.forEach(linkVersionFiles);
  const worktree = request.getWorktree?.(context.step.repo) ?? context.getWorktree();
  return trustDirectory(request.env, dirname(worktree), request.shimDirectory);
}

function redirectImports(redirects: Redirect[], { env, shimDirectory }: RedirectRequest): Env {
  const redirected = redirectVariables(env, redirects);
  if (!redirects.some(({ checkout }) => checkout.hasPython)) return redirected;
  const PYTHONPATH = prependSearchPath(writePythonShim(redirects, shimDirectory), redirected.PYTHONPATH);
  return { ...redirected, PYTHONPATH };
}

async function listRedirects(context: StepContext, request: RedirectRequest): Promise<Redirect[]> {
  const { repos } = context.record.spec;
  const { getWorktree = (repo) => context.getWorktree(repo) } = request;
  return (await inspectCheckouts(context)).flatMap((checkout, index) =>
    checkout ? { checkout, worktree: getWorktree(repos[index]?.name ?? '') } : [],
  );
}

function inspectCheckouts({ record, env }: StepContext): Promise<(UserCheckout | undefined)[]> {
  const controlCount = record.state.controls.length;
  const cached = checkoutCache.get(record);
  if (cached?.controlCount === controlCount) return cached.checkouts;

  const inspectRepo = async ({ source, isUrl }: { source: string; isUrl: boolean }) => {
    // A repository of dotfiles holds all of the user's tools and settings.
    if (isUrl || isWithin(env.HOME ?? homedir(), source)) return undefined;
    const checkout = await inspectCheckout(source, env);
    const homePath = checkout && findCheckoutPath(checkout, record.paths.home.root);
    if (homePath) checkout.environments.push(homePath);
    return checkout;
  };
  const checkouts = Promise.all(record.spec.repos.map(inspectRepo));
  checkoutCache.set(record, { controlCount, checkouts });
  return checkouts;
}
