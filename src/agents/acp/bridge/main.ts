// The detached process of an ACP call: `acp-bridge.js REQUEST_FILE PROGRAM ARGS...`, with the prompt on stdin. It holds
// the program's pipes, which would not outlive the worker, and prints a `BridgeEvent` on each line of stdout.
import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Readable, Writable } from 'node:stream';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { client, ndJsonStream, RequestError } from '@agentclientprotocol/sdk';
import { getErrorMessage } from '../../../lib/errors.ts';
import { BridgeRequest } from '../messages.ts';
import { Conversation } from './conversation.ts';
import { printEvent } from './transcript.ts';

/** A launcher such as `npx` may first download the program. */
const INITIALIZE_TIMEOUT_MS = 180_000;
/** Less than the time between a step's SIGTERM and its SIGKILL. */
const SHUTDOWN_TIMEOUT_MS = 2000;
const SIGTERM_EXIT_CODE = 143;

async function runBridge([requestFile = '', program = '', ...args]: string[]): Promise<number> {
  const conversation = new Conversation(BridgeRequest.parse(JSON.parse(readFileSync(requestFile, 'utf8'))));
  const prompt = await readText(process.stdin);
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const exited = new Promise<string>((resolve) => {
    child.once('error', (error) => resolve(error.message));
    child.once('exit', (code, signal) => resolve(signal ? `Killed by ${signal}` : `Exited with code ${code}`));
  });
  const connection = client({ name: 'codearmy' })
    .onNotification('session/update', ({ params }) => conversation.handleUpdate(params))
    .onRequest('session/request_permission', ({ params }) => conversation.answerPermissionRequest(params))
    .connect(ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout) as ReadableStream<Uint8Array>));
  const closeConnection = (message: string) => connection.close(new Error(message));

  let exitCode = 0;
  process.on('SIGTERM', () => {
    exitCode = SIGTERM_EXIT_CODE;
    conversation.cancel(connection.agent).catch(() => {});
    setTimeout(closeConnection, SHUTDOWN_TIMEOUT_MS, 'Terminated');
  });
  // The program's children may keep its stdout open.
  exited.then((cause) => setTimeout(closeConnection, SHUTDOWN_TIMEOUT_MS, cause));
  setTimeout(() => {
    if (conversation.stage === 'start') closeConnection(`No response in ${INITIALIZE_TIMEOUT_MS / 1000} s`);
  }, INITIALIZE_TIMEOUT_MS);

  try {
    await conversation.run(connection.agent, prompt);
  } catch (error) {
    const exitCause = connection.signal.aborted ? await Promise.race([exited, sleep(SHUTDOWN_TIMEOUT_MS)]) : undefined;
    conversation.transcript.printMessage();
    if (exitCode === 0) {
      const code = error instanceof RequestError ? error.code : undefined;
      printEvent({ type: 'error', stage: conversation.stage, code, text: exitCause ?? describeError(error) });
      exitCode = 1;
    }
  }
  // At the end of its input, a program saves its session and exits. One that never spoke ACP might take it as a prompt.
  if (conversation.stage !== 'start') {
    child.stdin.end();
    await Promise.race([exited, sleep(SHUTDOWN_TIMEOUT_MS)]);
  }
  child.kill();
  return exitCode;
}

/** The `message` of a JSON-RPC error is often generic, with the cause in `data`. */
const describeError = (error: unknown): string =>
  error instanceof RequestError && error.data
    ? `${error.message} ${JSON.stringify(error.data)}`
    : getErrorMessage(error);

runBridge(process.argv.slice(2)).then((exitCode) => process.stdout.write('', () => process.exit(exitCode)));
