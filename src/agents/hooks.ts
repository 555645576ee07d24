// The format in which Claude Code, Codex and Gemini CLI declare hooks.

import * as z from 'zod';
import type { Selection } from '../engine/agent-setup.ts';
import { isSelected } from './setup.ts';

const HookHandler = z.looseObject({ command: z.string().optional(), args: z.array(z.string()).optional() });
export type HookHandler = z.infer<typeof HookHandler>;

/** The matcher groups of each event, by event name. A key with any other value has no groups. */
export const HookTable = z.record(z.string(), z.array(z.looseObject({ hooks: z.array(HookHandler) })).catch([]));
export type HookTable = z.infer<typeof HookTable>;

export const listHookEvents = (table: HookTable): string[] =>
  Object.entries(table).flatMap(([event, groups]) => (groups.length > 0 ? event : []));

/** The events of `table` that `selection` names, with `wrapHandler` applied to each of their handlers. */
export function selectHooks<Handler>(
  table: Record<string, { hooks: Handler[] }[]>,
  selection: Selection,
  wrapHandler: (handler: Handler) => object,
): object {
  const entries = Object.entries(table)
    .filter(([event]) => isSelected(selection, event))
    .map(([event, groups]) => [event, groups.map((group) => ({ ...group, hooks: group.hooks.map(wrapHandler) }))]);
  return Object.fromEntries(entries);
}
