import { constants, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { Tokens } from '../../engine/usage.ts';
import { getErrorCode, getErrorMessage } from '../../lib/errors.ts';
import type { Agent, AgentCall, AgentExitReason, AgentOutput } from '../agent.ts';
import { isInstalled } from '../installation.ts';
import { describeExit, readOutputTail } from '../output.ts';
import { parseReply, toDraft7Schema } from '../schema.ts';

const MAX_REPLY_MB = 32;

const Cost = z.looseObject({
  cost_usd: z.number().nonnegative().optional().catch(undefined),
  tokens: Tokens.pick({ input: true, cached: true, output: true }).optional().catch(undefined),
});
const UsageLimit = z.object({ error: z.literal('usage_limit'), retry_at: z.string().catch('') });

/** Any program: it reads the prompt on stdin and writes its reply to `$CODEARMY_REPLY`. */
export const command: Agent = {
  credentials: [],
  listLoginFiles: () => [],

  async inspect({ command: [program = ''] = [] }, env, cwd) {
    const billing = 'as the program reports';
    if (await isInstalled(program.includes('/') ? resolve(cwd, program) : program, env)) {
      return { installed: true, billing };
    }
    const listHint = /\s/.test(program) ? ' To pass arguments, write it as a list: [program, argument].' : '';
    const message = `${program} was not found, or is not executable. Install it, or correct the role's \`command\`.${listHint}`;
    return { installed: false, billing, errorMessage: message };
  },

  async launch(call) {
    const schemaFile = join(call.scratch, 'schema.json');
    writeFileSync(schemaFile, toDraft7Schema(call.reply));
    return {
      command: [...(call.spec.command ?? []), ...call.spec.args],
      env: { ...call.env, CODEARMY_SCHEMA: schemaFile, CODEARMY_REPLY: getReplyFile(call) },
      write: [],
      readOnly: [],
      hide: [],
    };
  },

  async read(call, output) {
    const { json, errorMessage } = await readReply(getReplyFile(call));
    const { success: isObject, data } = Cost.safeParse(json);
    const { cost_usd: usd, tokens, ...fields } = data ?? {};
    const exitReason = classifyExit(isObject ? fields : json, errorMessage, output);
    const hasNoReply = json === undefined && errorMessage === undefined;
    const isProviderError = exitReason.kind === 'failed' && hasNoReply && hasGenericError(call, output);
    return { exitReason, usd, tokens, isProviderError };
  },
};

const getReplyFile = (call: AgentCall) => join(call.scratch, 'reply.json');

/** Whether the program printed an error that does not name its task. */
function hasGenericError({ env }: AgentCall, output: AgentOutput): boolean {
  const printed = `${readOutputTail(output.stderrFile)} ${readOutputTail(output.stdoutFile)}`.trim();
  const joinWords = (text: string) => ` ${text.split(/[^\p{L}\p{N}]+/u).join(' ')} `;
  return printed !== '' && !(env.CODEARMY_TASK && joinWords(printed).includes(joinWords(env.CODEARMY_TASK)));
}

function classifyExit(reply: unknown, errorMessage: string | undefined, output: AgentOutput): AgentExitReason {
  const limit = UsageLimit.safeParse(reply).data;
  if (limit) {
    const until = Date.parse(limit.retry_at) || undefined;
    return { kind: 'limited', message: 'The agent reported a usage limit.', until };
  }
  const [stdout, stderr] = [readOutputTail(output.stdoutFile), readOutputTail(output.stderrFile)];
  if (output.exit !== 0) {
    const lines = [`The agent ${describeExit(output.exit)}.`, stderr, stdout];
    return { kind: 'failed', message: lines.filter(Boolean).join('\n') };
  }
  if (errorMessage) return { kind: 'failed', message: `The agent's reply cannot be read: ${errorMessage}` };
  return { kind: 'replied', reply, text: stdout || stderr };
}

async function readReply(file: string): Promise<{ json?: unknown; errorMessage?: string }> {
  try {
    return { json: parseReply(await readRegularFile(file)) };
  } catch (error) {
    if (getErrorCode(error) === 'ENOENT') return {};
    if (getErrorCode(error) === 'ELOOP') return { errorMessage: 'it is a symbolic link' };
    return {
      errorMessage: error instanceof SyntaxError ? `it is not JSON (${error.message})` : getErrorMessage(error),
    };
  }
}

/** This runs outside the sandbox, so a symbolic link could expose a hidden file. A FIFO would block indefinitely. */
async function readRegularFile(file: string): Promise<string> {
  const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await handle.stat();
    if (!stats.isFile()) throw new Error('it is not a regular file');
    if (stats.size > MAX_REPLY_MB * 2 ** 20) throw new Error(`it is larger than ${MAX_REPLY_MB} MB`);
    return new TextDecoder().decode(await handle.readFile());
  } finally {
    await handle.close();
  }
}
