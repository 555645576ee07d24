import type { Command } from 'commander';
import { FORGE_NAMES } from '../../engine/forges.ts';
import {
  addStartOptions,
  collectValues,
  createCommandFactory,
  loadAndRunStartCommand,
  parseNumberOption,
} from './options.ts';

export function addTrialsCommands(program: Command): void {
  const addCommand = createCommandFactory(
    program.command('trials').description('let hypotheses compete, and land the one that is proven best'),
  );
  const loadContributions = () => import('../../app/commands/contribute.ts');
  const loadControls = () => import('../commands/controls.ts');
  addStartOptions(
    addCommand('start <file>', 'start from a YAML or JSON file; the word start is optional', { isDefault: true }),
  )
    .option('--local', `run without ${FORGE_NAMES}`)
    .option('--repo <path|url>', "the repository to work on (default: the file's repo, or .)")
    .option('--parallel <n>', 'how many trials run at once', parseNumberOption)
    .option('--no-sandbox', 'run agents, checks and measurements without the sandbox')
    .option('--dry-run', 'show what would be done, and start nothing')
    .action((file, options) => loadAndRunStartCommand({ ...options, kind: 'trials', file }));
  addCommand('upsert-trial <id> [trial]', 'add a hypothesis, or edit a trial')
    .option('--hypothesis <text>', 'what to change, and why it should help')
    .option('--title <text>', 'a short title, for the branch and the merge request')
    .option('--tag <tag>', 'a tag for the shared record; repeatable', collectValues)
    .option('--resource <name>', "which of the run's resources measures it")
    .option('--evidence <text>', 'what is new, if it repeats a known pitfall')
    .action(async (id, task, options) =>
      (await loadControls()).runControlCommand((await loadContributions()).upsertTrial, { ...options, id, task }),
    );
  addCommand('add-review <id> <trial> <verdict>', 'review a trial: approve, concern or blocking')
    .option('-m, --message <text>', 'what you found')
    .option('--reviewer <name>', 'who reviews (default: your user name)')
    .action(async (id, task, verdict, options) =>
      (await loadControls()).runControlCommand((await loadContributions()).addReview, {
        ...options,
        id,
        task,
        verdict,
      }),
    );
  addCommand('add-pitfall <id> <text>', 'record an approach that should not be tried again').action(
    async (id, text, options) =>
      (await loadControls()).runControlCommand((await loadContributions()).addPitfall, { ...options, id, text }),
  );
}
