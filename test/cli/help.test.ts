import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { EXAMPLES } from '../../src/cli/program/examples.ts';
import { program } from '../../src/cli/program.ts';

const commands = [...program.commands, ...program.commands.flatMap((command) => command.commands)];

test.each(commands.map((command) => [command.name(), command]))('%s has examples that it accepts', (name, command) => {
  const calledCommands = [];
  for (const candidate of commands)
    if (candidate.commands.length === 0) candidate.action(() => void calledCommands.push(candidate));
  for (const example of EXAMPLES[name].filter((text) => !text.includes('--help'))) {
    program.parse(example.match(/"[^"]*"|\S+/g), { from: 'user' });
    expect([command, ...command.commands]).toContain(calledCommands.pop());
  }
});

test.each([
  ['run Add a cache', /Put quotes around[\s\S]*codearmy run "Add a cache/],
  ['land', /codearmy list[\s\S]*codearmy land cache/],
  ['trials', /codearmy trials trials.yaml/],
  ['stop cache', /'stop'\nDid you mean pause .*abort .*down .*\n.*codearmy --help/],
  ['ls', /Did you mean list\?/],
  ['statsu', /Did you mean status\?/],
])('the usage error `%s` names its fix', (commandLine, expectedHint) => {
  const { status, stderr } = spawnSync(process.execPath, ['dist/cli.js', ...commandLine.split(' ')], { env: {} });
  expect(status).toBe(2);
  expect(String(stderr)).toMatch(expectedHint);
});
