import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import {
  appendInstruction,
  readInstructions,
  resolveInstructionsFile,
  writeInstructions,
} from '../../config/instructions.ts';
import { findTask } from '../../engine/selectors.ts';
import { InputError } from '../../lib/errors.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { openRun } from '../queries/open-run.ts';
import { withSources } from '../with-sources.ts';
import { type ControlResult, SendControlInput, sendControl } from './send-control.ts';

const Instruction = z.string().trim().min(1, 'The text is empty.');

export const RememberInstructionInput = z.object({ repo: z.string().min(1).optional(), text: Instruction.optional() });

/** Adds `text`, if given, to the lasting instructions of `repo`, by default the caller's. Returns all of them. */
export async function rememberInstruction(
  context: CallerContext,
  input: z.input<typeof RememberInstructionInput>,
): Promise<{ file: string; text: string }> {
  const { repo = '.', text } = parseInput(RememberInstructionInput, input);
  const file = await withSources(context, async ({ home, env, sources }) =>
    resolveInstructionsFile(home, await sources.open(repo, undefined), env),
  );
  if (text !== undefined) {
    assertNotAgent(context);
    await writeInstructions(file, appendInstruction(file, text));
  }
  return { file, text: readInstructions(file) };
}

export const SteerAndRememberInput = SendControlInput.omit({ command: true, requestId: true }).extend({
  message: Instruction,
});

/** Steers the run, and keeps `message` for later runs on the repository of `task`, or else on each of the run's. */
export async function steerAndRemember(
  context: CallerContext,
  input: z.input<typeof SteerAndRememberInput>,
): Promise<ControlResult> {
  const request = parseInput(SteerAndRememberInput, input);
  assertNotAgent(context);
  const { spec, state } = openRun(context.home, request.id);
  const taskRepo = findTask(state, request.task)?.repo;
  const files = await Promise.all(
    spec.repos
      .filter(({ name }) => name === (taskRepo ?? name))
      .map((repo) => resolveInstructionsFile(context.home, repo, cleanEnvironment(context.env))),
  );
  // An instruction that does not fit is refused before the control is sent.
  const updates = files.map((file) => ({ file, text: appendInstruction(file, request.message) }));
  const result = await sendControl(context, { ...request, command: 'steer' });
  for (const { file, text } of updates) await writeInstructions(file, text);
  return { ...result, effect: `${result.effect}\nLater runs read it from ${files.join(', ')}` };
}

function assertNotAgent({ env }: CallerContext): void {
  if (env.CODEARMY_RUN) throw new InputError("CODEARMY_RUN is set: a run's agents cannot add lasting instructions.");
}
