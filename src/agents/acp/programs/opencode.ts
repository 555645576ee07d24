import * as z from 'zod';
import { LOGIN_HINT } from '../../opencode/events.ts';
import { opencode as nativeAdapter } from '../../opencode/index.ts';
import { AGENT_NAME } from '../../opencode/overrides.ts';
import type { KnownProgram } from './program.ts';

const CallConfig = z.looseObject({ agent: z.looseObject({}) });

/** Its token counts cover only the last request of a turn, so they are not used. */
export const opencode: KnownProgram = {
  loginHint: LOGIN_HINT,

  async prepare(call) {
    const { command, env, ...access } = await nativeAdapter.launch(call);
    const config = CallConfig.parse(JSON.parse(env.OPENCODE_CONFIG_CONTENT ?? ''));
    // `opencode acp` has no options for the agent or the title, for which it would pay a model.
    const acpConfig = { ...config, default_agent: AGENT_NAME, agent: { ...config.agent, title: { disable: true } } };
    return { ...access, args: ['--pure'], env: { ...env, OPENCODE_CONFIG_CONTENT: JSON.stringify(acpConfig) } };
  },
};
