import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type * as z from 'zod';
import type { AgentCall, AgentOutput } from '../../agents/agent.ts';
import { buildAgentEnvironment } from '../../agents/environment.ts';
import { AGENTS } from '../../agents/index.ts';
import { findCheckout } from '../../agents/setup.ts';
import type { Role } from '../../engine/roles.ts';
import type { AgentSpec } from '../../engine/spec.ts';
import { runGit } from '../../platform/git/git.ts';
import { getProcessTag, killTaggedProcesses } from '../../platform/process/kill.ts';
import { killOnParentExit } from '../../platform/process/parent-exit.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getProcessFiles } from '../../platform/process/step-files.ts';
import { type ProcessResult, type SupervisionRequest, superviseProcess } from '../../platform/process/supervisor.ts';
import { buildSandboxedCommand, type SandboxScope } from './sandboxed-command.ts';

export interface StandaloneCall {
  scope: SandboxScope;
  runId: string;
  role: Role;
  spec: AgentSpec;
  shellEnv: Env;
  prompt: string;
  reply: z.ZodType;
  limits: SupervisionRequest['limits'];
  signal?: AbortSignal;
  /** See `Agent.canProbe`. */
  isProbe?: boolean;
  /** Runs in place of the agent, with the agent's sandbox and environment. */
  command?: string[];
  /** A repository whose HEAD is checked out in the working directory, which is otherwise empty. */
  checkout?: string;
}

/**
 * Makes one read-only agent call outside any run's steps, in a temp directory. `readOutput` is called before that
 * directory is removed. The agent is killed when this process exits.
 */
export async function callStandalone<T>(
  request: StandaloneCall,
  readOutput: (call: AgentCall, output: AgentOutput, processResult: ProcessResult) => Promise<T>,
): Promise<T> {
  const { scope, role, spec, shellEnv, reply, limits, signal, checkout, isProbe } = request;
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'codearmy-ask-')));
  const [dir, scratch, worktree] = [join(root, 'agent'), join(root, 'io'), join(root, 'work')];
  const tag = `${getProcessTag({ runtime: root })}ask`;
  signal?.addEventListener('abort', () => killTaggedProcesses(tag));
  killOnParentExit(dir);
  const env = {
    ...buildAgentEnvironment(spec, shellEnv),
    CODEARMY_RUN: request.runId,
    CODEARMY_ROLE: role,
    CODEARMY_ATTEMPT: '1',
    CODEARMY_RESULTS: scratch,
  };
  const sandboxed = scope.spec.config.sandbox !== false;
  const privateDirectory = join(root, 'private');
  const call: AgentCall = {
    spec,
    env,
    worktree,
    checkout: findCheckout(scope.spec.repos),
    scratch,
    privateDirectory,
    sessionsDirectory: join(root, 'sessions'),
    readOnly: true,
    writable: [],
    sandboxed,
    reply,
    isProbe,
  };

  async function launch() {
    for (const directory of [scratch, worktree]) mkdirSync(directory);
    // Codex works only inside a repository.
    await runGit(worktree, checkout ? ['clone', '--quiet', '--shared', '--', checkout, '.'] : ['init', '--quiet'], {
      env,
    });
    const launched = await AGENTS[spec.agent].launch(call);
    signal?.throwIfAborted();
    const access = {
      ...launched,
      command: request.command ?? launched.command,
      write: [scratch, ...launched.write],
      privateDirectory,
      runs: spec.agent,
      worktree,
      keepsEdits: false,
    };
    const stdin = AGENTS[spec.agent].formatPrompt?.(request.prompt, call) ?? request.prompt;
    return { ...(await buildSandboxedCommand({ record: scope, env: shellEnv }, access)), stdin };
  }

  try {
    const processResult = await superviseProcess({ dir, tag, limits, launch });
    const { stdout, stderr } = getProcessFiles(dir);
    return await readOutput(call, { exit: processResult.exit, stdoutFile: stdout, stderrFile: stderr }, processResult);
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
