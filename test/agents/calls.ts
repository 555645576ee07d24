import { join } from 'node:path';
import { WorkReply } from '../../src/engine/replies.ts';
import { createTempDirectory } from '../support/files.ts';

/** An executor's call, with a temporary directory as its scratch directory, worktree and HOME. */
export function createAgentCall(agent, { spec = {}, ...rest } = {}) {
  const scratch = createTempDirectory();
  return {
    spec: { agent, args: [], env: {}, ...spec },
    env: { HOME: scratch },
    worktree: scratch,
    readOnly: false,
    writable: [],
    scratch,
    privateDirectory: join(scratch, 'private'),
    sessionsDirectory: join(scratch, 'sessions'),
    sandboxed: true,
    reply: WorkReply,
    ...rest,
  };
}

export function createAgentOutput(exit: number | null, stdout = '', stderr = '') {
  const directory = createTempDirectory({ stdout, stderr });
  return { exit, stdoutFile: join(directory, 'stdout'), stderrFile: join(directory, 'stderr') };
}
