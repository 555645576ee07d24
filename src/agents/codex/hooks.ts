// Codex passes its whole environment to a hook. So each of the user's hooks is turned off, and the selected ones are
// declared again with a command that removes the credentials.
import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';
import { quoteShellArgument } from '../../platform/process/quote.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { AgentCall } from '../agent.ts';
import { writePrivateFile } from '../call-files.ts';
import { type HookHandler, HookTable } from '../hooks.ts';
import { readSettings } from '../installation.ts';
import { buildUnsetPrefix, isSelected, resolveSetup } from '../setup.ts';
import { buildConfigFlag, type Config, CREDENTIAL_VARIABLES, getCodexHome } from './config.ts';

export const BYPASS_TRUST_FLAG = '--dangerously-bypass-hook-trust';

const HookFile = z.object({ hooks: HookTable.catch({}) });
const HookStates = z.object({
  hooks: z.object({ state: z.record(z.string(), z.object({ enabled: z.boolean().optional() })) }).catch({ state: {} }),
});

interface UserHook {
  /** Codex's key for it in `hooks.state`. */
  key: string;
  event: string;
  matcher: unknown;
  handler: HookHandler;
}

/** The hooks in the user's two files, except those that the user has turned off. */
export async function listUserHooks(env: Env): Promise<UserHook[]> {
  const home = getCodexHome(env);
  const { state } = (await readSettings(join(home, 'config.toml'), parseToml, HookStates)).hooks;
  const userHooks: UserHook[] = [];
  for (const name of ['hooks.json', 'config.toml']) {
    const { hooks } = await readSettings(join(home, name), name.endsWith('.json') ? JSON.parse : parseToml, HookFile);
    for (const [event, groups] of Object.entries(hooks)) {
      // Codex resolves symbolic links only in an explicit `CODEX_HOME`.
      const file = join(env.CODEX_HOME ? realpathSync(home) : home, name);
      const prefix = `${file}:${event.replace(/(?<=.)[A-Z]/g, '_$&').toLowerCase()}`;
      for (const [groupIndex, { matcher, hooks: handlers }] of groups.entries()) {
        for (const [index, handler] of handlers.entries())
          userHooks.push({ key: `${prefix}:${groupIndex}:${index}`, event, matcher, handler });
      }
    }
  }
  return userHooks.filter(({ key }) => state[key]?.enabled !== false);
}

export async function buildHookFlags(call: AgentCall, config: Config): Promise<string[]> {
  const { hooks: selection } = resolveSetup(call);
  if (!selection) return ['--disable', 'hooks'];
  const userHooks = await listUserHooks(call.env);
  const groupsByEvent: Record<string, object[]> = {};
  for (const [index, { event, matcher, handler }] of userHooks.entries()) {
    if (!isSelected(selection, event)) continue;
    const command = handler.command && wrapCommand(call, config, `hook-${index}.sh`, handler.command);
    groupsByEvent[event] = [...(groupsByEvent[event] ?? []), { matcher, hooks: [{ ...handler, command }] }];
  }
  const state = Object.fromEntries(userHooks.map(({ key }) => [key, { enabled: false }]));
  // Codex trusts a hook by the hash of its command. Without that check, it would also run those of every plugin.
  return [BYPASS_TRUST_FLAG, '--disable', 'plugins', ...buildConfigFlag('hooks', { ...groupsByEvent, state })];
}

/** `command` goes in the file `name`, because it may contain a token. */
function wrapCommand(call: AgentCall, config: Config, name: string, command: string): string {
  const providerVariables = Object.values(config.model_providers).flatMap((provider) =>
    [provider.env_key ?? [], Object.values(provider.env_http_headers)].flat(),
  );
  const prefix = buildUnsetPrefix([...CREDENTIAL_VARIABLES, ...providerVariables]);
  return [...prefix, call.env.SHELL || 'bash', writePrivateFile(call, name, command)].map(quoteShellArgument).join(' ');
}
