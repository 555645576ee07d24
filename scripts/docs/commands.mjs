import { escapeText, renderTable } from './markdown.mjs';

const listLeafCommands = (parent) =>
  parent.commands.flatMap((command) => (command.commands.length > 0 ? listLeafCommands(command) : command));

const getCommandPath = (command) => (command.parent ? [...getCommandPath(command.parent), command.name()] : []);

/** The Markdown blocks for every command of `program`, by help group. `examples` maps command names to arguments. */
export function renderCommands(program, examples) {
  const groups = [...new Set(program.commands.map((command) => command.helpGroup()))];
  return groups.flatMap((group) => [
    `## ${group.replace(/:$/, '')}`,
    ...listLeafCommands({ commands: program.commands.filter((command) => command.helpGroup() === group) }).flatMap(
      (command) => renderCommand(command, examples[command.name()] ?? []),
    ),
  ]);
}

function renderCommand(command, examples) {
  const name = getCommandPath(command).join(' ');
  const description = escapeText(command.description()).replace(/^./, (letter) => letter.toUpperCase());
  const aliases = command.aliases().map((alias) => ` Alias: \`${alias}\`.`);
  const options = command.options.filter(({ hidden }) => !hidden);
  const rows = options.map((option) => [`\`${option.flags}\``, command.createHelp().optionDescription(option)]);
  return [
    `### ${name}`,
    `\`codearmy ${name} ${command.usage()}\``,
    `${description}.${aliases.join('')}`,
    rows.length > 0 && renderTable(['Option', 'Description'], rows),
    examples.length > 0 && ['```sh', ...examples.map((example) => `codearmy ${example}`), '```'].join('\n'),
  ].filter(Boolean);
}
