import type { Env } from '../../../platform/process/spawn.ts';
import type { AgentCall, LaunchSpec } from '../../agent.ts';

/** What codearmy knows about one ACP program, beyond the protocol. */
export interface KnownProgram {
  /** As in `Agent`. */
  credentials?: string[];
  listLoginFiles?(env: Env): string[];
  loginHint: string;
  /**
   * What its token counts cover: one `turn`, all turns of the `process`, or one model `request`. Unset if they are
   * incomplete.
   */
  tokenScope?: 'turn' | 'process' | 'request';
  /** Its option for a role's `model`. Without one, the value is set as an option of the session. */
  modelFlag?: string;
  /** Its environment and sandbox rules, and the `args` to append to the role's command. */
  prepare(call: AgentCall): Promise<Omit<LaunchSpec, 'command'> & { args: string[] }>;
}
