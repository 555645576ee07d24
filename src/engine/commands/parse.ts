import { closest, distance } from 'fastest-levenshtein';
import { patch } from '../../lib/patch.ts';
import { truncateText } from '../../lib/text.ts';
import { type Control, MAX_MESSAGE_LENGTH } from '../controls.ts';
import { findCommands } from './find.ts';
import type { CommandMessages } from './messages.ts';

export interface Command extends Pick<Control, 'task' | 'message' | 'now'> {
  command: Exclude<Control['command'], 'contribute' | 'update' | 'pr'> | 'status';
  /** The target run, if the channel serves several. */
  run?: string;
}

/** A usage error is formatted later, in the language of the target run. */
export type ParseResult = Command | { formatUsageError: (messages: CommandMessages) => string };

interface Verb {
  /** The required argument. A verb without one accepts an optional message. */
  requiredArgument?: 'task' | 'text';
  options?: string[];
}

const VERBS = new Map<string, Verb>([
  ['status', {}],
  ['pause', { options: ['now'] }],
  ['resume', {}],
  ['abort', {}],
  ['approve', { options: ['task'] }],
  ['steer', { requiredArgument: 'text', options: ['task', 'now'] }],
  ['answer', { requiredArgument: 'text', options: ['task'] }],
  ['replan', { requiredArgument: 'text' }],
  ['followup', { requiredArgument: 'text', options: ['task'] }],
  ['revert', { requiredArgument: 'task' }],
  ['takeover', { requiredArgument: 'task' }],
  ['submit', { requiredArgument: 'task' }],
  ['retry', { requiredArgument: 'task' }],
  ['cancel', { requiredArgument: 'task' }],
  ['accept', { requiredArgument: 'task' }],
]);

/** Mobile keyboards replace two hyphens with a dash, and straight quotes with curly quotes. */
const OPTION = /^(?:--|—)(?:(task|run)[= ] *(\S+)|([a-z][\w-]*)\S*)\s*/;
const QUOTED = /^["“]([^"”]*)["”]\s*(?=--|—|$)/;

/** Parses `/codearmy VERB [TASK] [OPTIONS] [TEXT]`, the grammar of all channels. Undefined if there is no command. */
export function parseCommand(message: string): ParseResult | undefined {
  const [text, ...extraCommands] = findCommands(message);
  if (text === undefined) return undefined;
  if (extraCommands.length > 0) return { formatUsageError: (messages) => messages.several };
  if (text.length > MAX_MESSAGE_LENGTH) return { formatUsageError: (messages) => messages.tooLong(MAX_MESSAGE_LENGTH) };

  const [verbText, rest] = splitWord(text);
  const name = verbText.toLowerCase().replace(/^hold$/, 'pause');
  const verb = VERBS.get(name);
  if (verb) return parseArguments(name as Command['command'], verb, rest);
  if (name === '' || name === 'help') return { formatUsageError: (messages) => messages.usage };
  const truncatedVerb = truncateText(verbText, 40);
  const closestVerb = closest(truncatedVerb.toLowerCase(), [...VERBS.keys(), 'hold']);
  const suggestion = distance(truncatedVerb.toLowerCase(), closestVerb) <= 2 ? closestVerb : undefined;
  return { formatUsageError: (messages) => `${messages.unknown(truncatedVerb, suggestion)}\n${messages.usage}` };
}

function parseArguments(
  command: Command['command'],
  { requiredArgument, options = [] }: Verb,
  text: string,
): ParseResult {
  const parsed: Command = { command };
  let rest = text;
  while (rest !== '') {
    const option = OPTION.exec(rest);
    const quoted = parsed.message === undefined && QUOTED.exec(rest);
    if (option) {
      const [optionText, optionName, value, flag] = option;
      const isKnown = optionName
        ? optionName === 'run' || options.includes(optionName)
        : flag === 'now' && options.includes(flag);
      if (!isKnown)
        return {
          formatUsageError: (messages) =>
            `${messages.badOption(command, truncateText(optionText.trim(), 40))}\n${messages.usage}`,
        };
      patch(parsed, optionName ? { [optionName]: value } : { now: true });
      rest = rest.slice(optionText.length);
    } else if (requiredArgument === 'task' && !parsed.task) {
      [parsed.task, rest] = splitWord(rest);
    } else if (quoted) {
      [parsed.message, rest] = [quoted[1]?.trim(), rest.slice(quoted[0].length)];
    } else {
      // The remainder is message text, so `--now` inside a sentence is not parsed as an option.
      [parsed.message, rest] = [[parsed.message, rest].filter(Boolean).join(' '), ''];
    }
  }
  if (requiredArgument === 'task' && !parsed.task)
    return { formatUsageError: (messages) => messages.needsTask(command) };
  if (requiredArgument === 'text' && !parsed.message)
    return { formatUsageError: (messages) => messages.needsText(command) };
  return parsed;
}

function splitWord(text: string): [string, string] {
  const [word = ''] = text.split(/\s/, 1);
  return [word.replace(/[.,:!。，：！]$/, ''), text.slice(word.length).trimStart()];
}
