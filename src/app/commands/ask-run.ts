import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { InputError } from '../../lib/errors.ts';
import { inspectAgents } from '../../runtime/launch/preflight.ts';
import { askAboutRun } from '../../runtime/steps/ask.ts';
import { restoreRoleEnv } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun } from '../queries/open-run.ts';

const PREFERRED_ROLES = ['planner', 'acceptor', 'reviewer', 'executor'] as const;

export const AskRunInput = z.object({ id: z.string(), question: z.string() });

/** Asks a read-only agent about the run's record. `getAbortSignal` is called just before the agent starts. */
export async function askRun(
  context: CallerContext,
  input: z.input<typeof AskRunInput>,
  getAbortSignal: () => AbortSignal,
) {
  const { id, question } = parseInput(AskRunInput, input);
  if (!question.trim()) throw new InputError('The question is empty.');
  const record = openRun(context.home, id);
  const env = cleanEnvironment(context.env);
  const { config, repos } = restoreRoleEnv(record.paths, record.spec);
  const roles = [...new Set([...PREFERRED_ROLES, ...Object.keys(config.roles)])];
  const candidates = roles.flatMap((role) => (config.roles[role] ?? []).map((agent) => ({ role, agent })));
  const getReadiness = await inspectAgents(
    candidates.map(({ agent }) => agent),
    env,
    repos[0].source,
  );
  const selected = candidates.find(({ agent }) => !getReadiness(agent)?.errorMessage);
  if (!selected) throw new InputError("None of the run's agents is usable on this machine. See: codearmy doctor");

  const { role, agent } = selected;
  const isRejected = agent.modelIsDefault && record.state.rejectedModels.includes(agent.model ?? '');
  const signal = getAbortSignal();
  context.onProgress?.(`Asking the ${role} (${agent.agent})…`);
  return askAboutRun(record, role, isRejected ? { ...agent, model: undefined } : agent, question, env, signal);
}
