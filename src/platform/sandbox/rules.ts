import { existsSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { isWithin } from '../fs/files.ts';
import {
  getCredentialPaths,
  getSecretPaths,
  getUserHome,
  prepareToolCaches,
  prepareVersionManagerState,
} from './paths.ts';
import type { SandboxRequest } from './request.ts';

/** `temp` is a temp directory: writable, and on Linux empty and private. */
export type AccessMode = 'read' | 'write' | 'temp' | 'discard' | 'hide';

export interface Rule {
  path: string;
  access: AccessMode;
}

interface AccessRequest {
  paths: string[];
  access: AccessMode;
  /** If set, `access` applies only where the current access is one of these. */
  overrides?: AccessMode[];
}

/**
 * The exceptions to a read-only root file system, by real path, outer paths first. `referencedPaths` are the paths
 * inside `tempDirectories` that the command appears to need.
 */
export function buildAccessRules(
  request: SandboxRequest,
  tempDirectories: string[],
  referencedPaths: string[] = [],
): Rule[] {
  const { env, cwd } = request;
  const caches = prepareToolCaches(env);
  const credentialPaths = getCredentialPaths(env);
  const granted = [...request.write, ...request.readOnly];
  const hidden = [...credentialPaths, ...getSecretPaths(env)].filter((path) => !granted.includes(path));
  // For the same path, a later entry overrides an earlier one.
  const accessRequests: AccessRequest[] = [
    { paths: referencedPaths, access: 'read', overrides: ['temp'] },
    { paths: caches.write, access: 'write', overrides: ['read', 'temp'] },
    { paths: prepareVersionManagerState(env), access: 'discard', overrides: ['read'] },
    { paths: [getUserHome(env)], access: 'read', overrides: ['write', 'temp'] },
    { paths: [cwd, ...request.visible], access: 'read', overrides: ['write', 'temp', 'hide'] },
    { paths: tempDirectories, access: 'temp' },
    { paths: request.write, access: 'write' },
    { paths: request.discard, access: 'discard' },
    { paths: [...caches.readOnly, ...request.readOnly], access: 'read', overrides: ['write', 'temp', 'discard'] },
    { paths: [...hidden, ...request.hide], access: 'hide', overrides: ['read', 'write', 'temp', 'discard'] },
  ];
  const ordered = accessRequests
    .flatMap(({ paths, ...accessRequest }) =>
      paths.flatMap((path) => resolveRealPath(resolve(cwd, path))).map((path) => ({ path, ...accessRequest })),
    )
    .sort((a, b) => a.path.length - b.path.length);
  let rules: Rule[] = [];
  for (const { path, access, overrides } of ordered) {
    if (!overrides || overrides.includes(getAccess(rules, path)))
      rules = [...rules.filter((rule) => rule.path !== path), { path, access }];
  }
  return rules;
}

/** The access that the innermost of `rules`, which list outer paths first, gives to `path`. */
export const getAccess = (rules: Rule[], path: string): AccessMode =>
  rules.findLast((rule) => isWithin(path, rule.path))?.access ?? 'read';

/** An array with the canonical form of `path`, or an empty array if it does not exist. */
export const resolveRealPath = (path: string): string[] => (existsSync(path) ? [realpathSync.native(path)] : []);
