import { getCommandMessages } from '../../app/text-commands/handle-command.ts';
import type { Control } from '../../engine/controls.ts';
import type { Forge } from '../../integrations/forge/forge.ts';
import { resolveTargetBranch } from '../../integrations/forge/project.ts';
import { getKind } from '../../kinds/index.ts';
import type { RunRecord } from '../../store/run-record.ts';

/** These only stop work, and their text reaches no agent. */
const STOP_COMMANDS: Control['command'][] = ['pause', 'abort'];

/** The run acts with its own token, so a comment must not make it do what its author may not. Returns the refusal. */
export async function authorizeCommand(
  forge: Forge,
  userId: number,
  record: RunRecord,
  command: Control['command'],
): Promise<string | undefined> {
  if (STOP_COMMANDS.includes(command)) return undefined;
  const required = (await getKind(record.spec).loadForge?.())?.findBranchAction?.(record, command);
  if (!required) return undefined;
  const { action, branch = await resolveTargetBranch(forge, record.spec) } = required;
  if (await forge.isAllowed(userId, { action, branch })) return undefined;
  return getCommandMessages(record).branchProtected(action, branch);
}
