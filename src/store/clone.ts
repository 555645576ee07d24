import { existsSync } from 'node:fs';
import { InputError } from '../lib/errors.ts';
import type { Clone } from '../platform/git/types.ts';
import type { Env } from '../platform/process/spawn.ts';
import type { RunRecord } from './run-record.ts';

/** The run's own clone of one of its repositories. */
export function getRunClone({ spec, paths }: RunRecord, name: string, env: Env): Clone {
  const repo = spec.repos.find((candidate) => candidate.name === name);
  if (!repo) throw new Error(`The run has no repository ${name}`);
  return { dir: paths.clone(name), repo, env, sign: spec.config.commit?.sign };
}

export function assertNotCleaned({ spec, paths }: RunRecord): void {
  if (existsSync(paths.runtime)) return;
  const message = `${spec.id} has been cleaned. What is left is its record, and the branch ${spec.repos[0].branch}.`;
  throw new InputError(`${message}\nNext: codearmy logs ${spec.id}`, 'invalid_state');
}

/** Of the suggested `commands`, only `logs` works after `clean`. */
export function selectAvailableCommands({ spec, state, paths }: RunRecord, commands: string[]): string[] {
  if (!state.ended || existsSync(paths.runtime)) return commands;
  return [commands.find((command) => command.startsWith('codearmy logs ')) ?? `codearmy logs ${spec.id}`];
}
