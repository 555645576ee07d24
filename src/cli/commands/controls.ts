import type * as z from 'zod';
import { type SendControlInput, sendControl } from '../../app/commands/send-control.ts';
import type { CallerContext } from '../../app/context.ts';
import { createCliContext } from '../context.ts';
import { followRun, getOutcome, printOutcome, type RunOutcome } from '../follow.ts';
import { relayIfUnknown } from '../relay.ts';
import { printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

/** Without `state`, no control was sent, so there is nothing to follow. */
type ControlOutput = { id: string; effect: string; state?: string };
type JsonOption = { json?: boolean };

/** Calls a command that sends a control, and prints its effect. With `operationName`, it can be relayed. */
export async function runControlCommand<Input>(
  command: (context: CallerContext, input: Input) => Promise<ControlOutput>,
  input: Input & JsonOption,
  operationName?: string,
): Promise<void> {
  const result = command(createCliContext(), input);
  printEffect(await (operationName ? result.catch(relayIfUnknown(operationName, input)) : result), input.json);
}

export const runSendControlCommand = (input: z.input<typeof SendControlInput> & JsonOption) =>
  runControlCommand(sendControl, input, 'sendControl');

export async function runAbortCommand(id: string, { json, message }: JsonOption & { message?: string }): Promise<void> {
  const { abortRun } = await import('../../app/commands/abort-run.ts');
  const outcome = await abortRun(createCliContext(), { id, message }).then(
    (record) => getOutcome(record, json),
    relayIfUnknown('abortRun', { id, message, json }),
  );
  printOutcome(outcome, json);
}

export async function runUpdateCommand(id: string, { json }: JsonOption): Promise<void> {
  const { updateRun } = await import('../../app/commands/update-run.ts');
  const result = await updateRun(createCliContext(), { id }).catch(
    relayIfUnknown<RunOutcome>('updateRun', { id, json }),
  );
  if ('effect' in result) printEffect(result, json);
  else await followRun(result, { json });
}

export function printEffect(result: ControlOutput, json: boolean | undefined): void {
  if (json) printJson(result);
  else if (result.state) printResult(`${result.effect}\nFollow it with: codearmy watch ${result.id}`);
  else console.log(result.effect);
}
