// Commands about a run that another host coordinates. `operations.ts` is the other side.

import type { CallerContext } from '../app/context.ts';
import { getErrorCode, InputError } from '../lib/errors.ts';
import { formatShellCommand } from '../platform/process/quote.ts';
import { UnknownRunError } from '../store/find.ts';
import { createCliContext } from './context.ts';

/** These options need the files or the environment of the coordinator. */
const LOCAL_OPTION = /^--(config|plan|env)(?==|$)/;

const loadIpcClient = () => import('../app/service-control/ipc-client.ts');
const findLocalOption = () => process.argv.map((argument) => LOCAL_OPTION.exec(argument)?.[0]).find(Boolean);

/** Calls `operation` here or, if this home lacks the run, as `name` on the run's coordinator. */
export const callOrRelay = <Input extends object, Result>(
  name: string,
  operation: (context: CallerContext, input: Input) => Promise<Result>,
  input: NoInfer<Input>,
): Promise<Result> => operation(createCliContext(), input).catch(relayIfUnknown<Result>(name, input));

/** Returns an error handler that calls the operation `name` on the coordinator of a run that this home lacks. */
export const relayIfUnknown =
  <Result = never>(name: string, input: object) =>
  async (error: unknown): Promise<Result> => {
    const request = createRequest(error, name, input);
    return (await loadIpcClient()).callService<Result>(createCliContext(), request).catch(restoreError(error));
  };

/** Like `relayIfUnknown`, for an operation that returns a stream. */
export async function* relayStream<Item>(error: unknown, name: string, input: object): AsyncGenerator<Item> {
  const request = createRequest(error, name, input);
  try {
    yield* (await loadIpcClient()).requestFromService<Item>(createCliContext(), request);
  } catch (relayError) {
    restoreError(error)(relayError);
  }
}

/** Handles the `error` of a command that was not relayed. If another host has the run, the new error names it. */
export async function rejectRemoteRun(error: unknown): Promise<never> {
  if (!(error instanceof UnknownRunError)) throw error;
  const { callService } = await loadIpcClient();
  const host = await callService(createCliContext(), { type: 'relay', run: error.input }).catch(restoreError(error));
  const usage = [process.argv[2], findLocalOption()].filter(Boolean).join(' ');
  const command = formatShellCommand(['codearmy', ...process.argv.slice(2)]);
  throw new InputError(
    `\`${usage}\` works only on the host that keeps the run, which is ${host}.\nRun there: ${command}`,
  );
}

function createRequest(error: unknown, name: string, input: object) {
  if (!(error instanceof UnknownRunError) || findLocalOption()) throw error;
  return { type: 'relay', run: error.input, operation: { name, input } } as const;
}

/** If no other host has the run either, the message is that of `localError`. */
const restoreError =
  (localError: unknown) =>
  (relayError: unknown): never => {
    if (getErrorCode(relayError) !== 'run_not_found') throw relayError;
    const hint = "\nAnother host's run is found only while the service is up here and there.";
    throw new InputError(
      (localError as Error).message + (process.env.CODEARMY_SIGNING_KEY ? hint : ''),
      'run_not_found',
    );
  };
