import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Agent } from '../agent.ts';
import { command } from '../command/index.ts';
import { toDraft7Schema } from '../schema.ts';
import { appendReplySchema } from '../text-reply.ts';
import { BRIDGE_FILE } from './bridge-file.ts';
import { readResult, readToolResult, readTranscriptEntry } from './events.ts';
import type { BridgeRequest } from './messages.ts';
import { getProgram, KNOWN_PROGRAMS } from './programs/index.ts';

/** Any program that serves the Agent Client Protocol on its stdio. The call's process is the bridge to it. */
export const acp: Agent = {
  credentials: [...KNOWN_PROGRAMS.values()].flatMap(({ credentials = [] }) => credentials),
  listLoginFiles: (env) => [...KNOWN_PROGRAMS.values()].flatMap((program) => program.listLoginFiles?.(env) ?? []),
  canProbe: true,
  inspect: command.inspect,
  formatPrompt: appendReplySchema,

  async launch(call) {
    const { spec, scratch } = call;
    const { prepare, modelFlag } = getProgram(spec);
    const { args, ...access } = await prepare(call);
    const request: BridgeRequest = {
      schema: toDraft7Schema(call.reply),
      session: call.session,
      model: modelFlag ? undefined : spec.model,
      effort: spec.effort,
      directories: [...new Set([scratch, ...call.writable])],
      // The sandbox discards the writes of a read-only role.
      allowsEveryTool: call.sandboxed || !call.readOnly,
      isProbe: call.isProbe === true,
    };
    const requestFile = join(scratch, 'acp-request.json');
    await writeFile(requestFile, JSON.stringify(request));
    const programCommand = [
      ...(spec.command ?? []),
      ...args,
      ...(modelFlag && spec.model ? [modelFlag, spec.model] : []),
      ...spec.args,
    ];
    return { ...access, command: [process.execPath, BRIDGE_FILE, requestFile, ...programCommand] };
  },

  read: readResult,
  readTranscriptEntry,
  readToolResult,
};
