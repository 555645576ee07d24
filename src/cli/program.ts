// Each command is loaded only when it is called, so that the quick ones start quickly.
import { Command, Help } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { addControlCommands } from './program/control.ts';
import { formatExamples } from './program/examples.ts';
import { addFollowCommands } from './program/follow.ts';
import { addSetupCommands } from './program/setup.ts';
import { addStartCommands } from './program/start.ts';
import { addUsageErrorHints } from './program/usage-errors.ts';
import { wrapToTerminal } from './view/wrap.ts';

export const program = new Command('codearmy')
  .description('Gives a goal to a team of coding agents, and returns a reviewed, verified branch.')
  .version(manifest.version)
  .showSuggestionAfterError()
  .configureOutput({
    writeOut: (text) => process.stdout.write(wrapToTerminal(text, process.stdout)),
    writeErr: (text) => process.stderr.write(wrapToTerminal(text, process.stderr)),
  })
  .configureHelp({ formatItem })
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .addHelpText('afterAll', ({ command }) => formatExamples(command.name()));

addStartCommands(program);
addFollowCommands(program);
addControlCommands(program);
addSetupCommands(program);
addUsageErrorHints(program);

/** If two columns do not fit, `description` goes on the line below `term`. */
function formatItem(term: string, termWidth: number, description: string, help: Help): string {
  const fitsTwoColumns = (help.helpWidth ?? 80) - termWidth - 4 >= help.minWidthToWrap;
  return fitsTwoColumns || !description
    ? new Help().formatItem.call(help, term, termWidth, description, help)
    : `  ${term}\n      ${description}`;
}
