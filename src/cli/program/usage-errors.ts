import type { Command } from 'commander';
import { formatExamples } from './examples.ts';

const HINTS: [RegExp, string][] = [
  [/too many arguments/, 'Put quotes around text that has spaces.'],
  [/missing required argument 'id'/, 'See the ids with: codearmy list'],
  [/unknown command/, 'See the commands with: codearmy --help'],
];

/** Other tools' command names, which a spelling-based suggestion would not match. */
const SYNONYMS: [RegExp, string][] = [
  [/^(stop|halt|suspend)$/, 'pause (a run, temporarily), abort (a run, permanently) or down (the service)'],
  [/^(kill|terminate|quit|end)$/, 'abort (a run) or down (the service)'],
  [/^(start|new|create|launch|exec)$/, 'run (a new run), resume (a paused one) or up (the service)'],
  [/^(continue|unpause|restart)$/, 'resume (a run) or retry (a blocked task)'],
  [/^(ls|ps|runs)$/, 'list'],
  [/^(info|inspect|describe|get|tasks)$/, 'status'],
  [/^(log|tail|output)$/, 'logs'],
  [/^(attach|follow|wait)$/, 'watch'],
  [/^(rm|remove|delete|prune)$/, 'clean'],
  [/^(merge|apply)$/, 'land'],
  [/^(config|setup|check)$/, 'init (to write the settings) or doctor (to check them)'],
  [/^version$/, '--version'],
];

/** Adds hints and examples to the usage errors of `command` and its subcommands. */
export function addUsageErrorHints(command: Command): void {
  command.configureOutput({
    outputError(message, write) {
      // Commander's errors about options already name the fix.
      if (/^error: (unknown )?option/.test(message)) return write(message);
      const hints = HINTS.filter(([pattern]) => pattern.test(message)).map(([, hint]) => hint);
      write(`${[appendSuggestion(message.trimEnd()), ...hints, formatExamples(command.name())].join('\n')}\n`);
    },
  });
  command.commands.forEach(addUsageErrorHints);
}

function appendSuggestion(message: string): string {
  const [errorLine, commandName = ''] = /^error: unknown command '(.*)'/.exec(message) ?? [];
  const [, suggestion] = SYNONYMS.find(([pattern]) => pattern.test(commandName)) ?? [];
  return suggestion ? `${errorLine}\nDid you mean ${suggestion}?` : message;
}
