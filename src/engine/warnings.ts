// The warnings of agent CLIs. A CLI repeats them on every call, and a run reports each once.
import { truncateMiddle } from '../lib/excerpt.ts';
import type { RunState } from './state.ts';
import type { Outcome, Step } from './steps.ts';

const MAX_WARNING_COUNT = 20;
const MAX_WARNING_LENGTH = 500;
const MAX_RECENT_TOOL_ERROR_COUNT = 5;

/** `text` without request ids, timestamps and other numbers, which differ between occurrences of one message. */
export const normalizeMessage = (text: string): string =>
  text
    .replace(/(request.?id\W{1,4})[\w-]+/gi, '$1#')
    .replace(/[\w-]+/g, (word) => (/\d|^req[_-]/.test(word) ? '#' : word));

/** Those of `texts` that the run has not recorded, or `undefined` if there are none. */
export function listNewWarnings({ agentWarnings = [] }: RunState, texts: string[]): string[] | undefined {
  const byKey = new Map(
    texts.map((text) => truncateMiddle(text, MAX_WARNING_LENGTH)).map((text) => [getKey(text), text]),
  );
  for (const { text } of agentWarnings) byKey.delete(getKey(text));
  const warnings = [...byKey.values()].slice(0, MAX_WARNING_COUNT - agentWarnings.length);
  return warnings.length > 0 ? warnings : undefined;
}

export function recordWarnings(state: RunState, { agent, key }: Step, { warnings }: Outcome): void {
  if (!agent || !warnings) return;
  const added = (listNewWarnings(state, warnings) ?? []).map((text) => ({ agent: agent.name, text, step: key }));
  state.agentWarnings = [...(state.agentWarnings ?? []), ...added];
}

/** The distinct tool errors of one step, within the same limits as warnings, or `undefined` if there are none. */
export function mergeToolErrors(previous: string[] | undefined, texts: string[]): string[] | undefined {
  const distinct = new Set([...(previous ?? []), ...texts.map((text) => truncateMiddle(text, MAX_WARNING_LENGTH))]);
  return distinct.size > 0 ? [...distinct].slice(0, MAX_WARNING_COUNT) : undefined;
}

export function recordToolErrors(state: RunState, { key, task }: Step, { toolErrors }: Outcome): void {
  if (!toolErrors) return;
  const previous = (state.toolErrors ?? []).filter(({ text }) => !toolErrors.includes(text));
  const added = toolErrors.map((text) => ({ ...(task && { task }), step: key, text }));
  state.toolErrors = [...previous, ...added].slice(-MAX_RECENT_TOOL_ERROR_COUNT);
}

/** Quoted names stay, so that one warning about two models counts as two. */
const getKey = (text: string): string => `${normalizeMessage(text)}${text.match(/`[^`]*`/g) ?? ''}`;
