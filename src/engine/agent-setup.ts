// The role keys that select which parts of the team's own agent setup a CLI loads.
import * as z from 'zod';

/** All, none, or those with the listed names. */
const Selection = z.union([z.boolean(), z.array(z.string())]);
export type Selection = z.infer<typeof Selection>;

export const AgentSetup = z.object({
  skills: Selection,
  subagents: z.boolean(),
  /** Names of MCP servers in the user's own settings. */
  mcp: z.array(z.string()),
  /** The user's own hooks. The names are those of hook events. */
  hooks: Selection,
});
export type AgentSetup = z.infer<typeof AgentSetup>;

export const SETUP_KEYS = AgentSetup.keyof().options;
export type SetupKey = keyof AgentSetup;
