import { type Command, type CommandOptions, InvalidArgumentError } from 'commander';
import { FORGE_NAMES } from '../../engine/forges.ts';
import type { StartOptions } from '../commands/start.ts';

export const createCommandFactory =
  (parent: Command) => (usage: string, description: string, options?: CommandOptions) =>
    parent.command(usage, options).description(description).option('--json', 'print the result as JSON');

/** Adds the options that every kind of run takes. */
export const addStartOptions = (command: Command): Command =>
  command
    .optionsGroup('For any run:')
    .option('--id <id>', 'names the run (default: from its title or name)')
    .option('--base <ref>', 'the ref to start from (default: the current branch)')
    .option('--budget <usd>', 'pause once this much is spent', parseNumberOption)
    .option('--config <file>', "use this instead of the repository's codearmy.yaml")
    .option('--pr', "open a pull or merge request, by default on the repository's remote")
    .option('--issue <number>', `the ${FORGE_NAMES} issue to report on; for \`run\`, the default objective too`)
    .option('--detach', 'start the run without following it')
    .optionsGroup('Options:');

export const loadAndRunStartCommand = async (options: StartOptions): Promise<void> =>
  (await import('../commands/start.ts')).runStartCommand(options);

export function collectValues(value: string, previousValues: string[] = []): string[] {
  return [...previousValues, value];
}

export function parseNumberOption(text: string): number {
  const value = Number(text.replace(/^\$/, ''));
  if (text.trim() === '' || !Number.isFinite(value)) throw new InvalidArgumentError('It must be a number.');
  return value;
}
