import type * as z from 'zod';
import type { SetupKey } from '../engine/agent-setup.ts';
import type { AgentSpec } from '../engine/spec.ts';
import type { Tokens } from '../engine/usage.ts';
import type { Env } from '../platform/process/spawn.ts';

/** One call of an agent. The prompt is written to its stdin. */
export interface AgentCall {
  spec: AgentSpec;
  /** The complete environment, including the role's `env` and the `CODEARMY_*` variables. */
  env: Env;
  worktree: string;
  /** The user's own checkout of the repository, by whose path a CLI may store settings. Unset for a URL. */
  checkout?: string;
  /** True for review roles, which may read files and run commands but not write. */
  readOnly: boolean;
  /** Writable directories in addition to `worktree`. */
  writable: string[];
  /** An existing directory for the temporary files of this call. The agent may write to it. */
  scratch: string;
  /** For `writePrivateFile`. Only this call can read it, the agent cannot write to it, and it is removed afterwards. */
  privateDirectory: string;
  /** For sessions that the adapter stores itself. The sandbox hides it, and it is removed with the run's secrets. */
  sessionsDirectory: string;
  sandboxed: boolean;
  reply: z.ZodType;
  /** The id of the session to resume. */
  session?: string;
  /** The cost that earlier calls of `session` were charged, for a CLI that reports only a session's total. */
  sessionUsd?: number;
  /** See `Agent.canProbe`. */
  isProbe?: boolean;
}

export interface LaunchSpec {
  command: string[];
  env: Env;
  /** The sandbox rules that the CLI itself requires. */
  write: string[];
  readOnly: string[];
  hide: string[];
}

export interface AgentOutput {
  /** Null if the process was stopped, or was lost without an exit status. */
  exit: number | null;
  stdoutFile: string;
  stderrFile: string;
}

/** A part of a call that is priced as one: a request, or all requests to one model. */
export interface Charge {
  model?: string;
  /** As the CLI reports it. */
  usd?: number;
  tokens?: Tokens;
  isSingleRequest?: boolean;
  /** The CLI was interrupted before it reported the cost, so the price of a related model may be used. */
  allowsEstimate?: boolean;
}

export type AgentExitReason =
  /** `reply` is parsed JSON without its null fields, not yet validated. `text` is the agent's final message. */
  | { kind: 'replied'; reply: unknown; text: string }
  | { kind: 'failed'; message: string }
  /** A usage limit or an outage. With `mayBePermanent`, the CLI uses the same message for a spending limit. */
  | { kind: 'limited'; message: string; until?: number; mayBePermanent?: boolean }
  /** Retried a few times, then treated as `refused`. */
  | { kind: 'login_conflict'; message: string }
  /** Requires user action, which `message` describes. */
  | { kind: 'refused'; message: string }
  | { kind: 'model_rejected'; message: string }
  /** The conversation to resume no longer exists. */
  | { kind: 'session_lost' };

export interface AgentResult {
  exitReason: AgentExitReason;
  session?: string;
  model?: string;
  /** The cost of this call only. Unset if unknown. */
  usd?: number;
  tokens?: Tokens;
  /** The parts of `usd` and `tokens`, where the CLI reports them. */
  charges?: Charge[];
  /** A model has answered, and the CLI reported neither a cost nor tokens. */
  hasUnreportedUsage?: boolean;
  /** For a `failed` exit: the cause appears to be the provider or the CLI, not the task. */
  isProviderError?: boolean;
  /** Warnings from the CLI, such as an unknown model. */
  warnings?: string[];
  /** The tools that were denied and the MCP servers that failed to start. See `formatDeniedTool`. */
  toolErrors?: string[];
}

export interface Readiness {
  installed: boolean;
  /** Such as "login" or "API key". */
  billing: string;
  /** Why the CLI is unusable, with the fix. */
  errorMessage?: string;
}

/** `env` and `sessionsDirectory` are those of the call that the session comes from. */
interface ResumeRequest extends Pick<AgentCall, 'env' | 'sessionsDirectory'> {
  session: string;
  /** Where the person runs the command. It is not the directory in which the session began. */
  directory: string;
}

export interface TranscriptEntry {
  text: string;
  isToolCall?: boolean;
}

/** Where the names in a role's setup keys are looked up. */
export interface SetupScope extends Pick<AgentCall, 'env' | 'checkout'> {
  /** The relative paths of the files in the base commits of the run's repositories. */
  listRepositoryFiles(): Promise<string[]>;
}

/** The explicit values of one setup key that an adapter honours. */
interface SetupSupport {
  toggles?: boolean[];
  /** The names that a list may contain. Without it, a list is refused. */
  listNames?(scope: SetupScope): string[] | Promise<string[]>;
}

/** The adapter for one agent CLI. */
export interface Agent {
  /** The environment variables that contain its API keys. They are removed for checks and other CLIs. */
  credentials: string[];
  /** Its credential files. The sandbox hides them from checks and other CLIs. */
  listLoginFiles(env: Env): string[];
  /** Makes the CLI load its settings and exit 0 if it is logged in, without calling a model. */
  loginStatusArgs?: string[];
  /** A call with `isProbe` starts the CLI, calls no model, and exits 0 if the CLI is usable. */
  canProbe?: boolean;
  /**
   * `launch` honours `resolveSetup(call)` for these values. Any other explicit value is refused before the run starts;
   * a default that the CLI cannot honour is ignored.
   */
  setupSupport?: Partial<Record<SetupKey, SetupSupport>>;
  /** Costs nothing and calls no model. `env` includes the role's. */
  inspect(spec: AgentSpec, env: Env, cwd: string): Promise<Readiness>;
  /** For a CLI that reports no cost: the model that `spec` will use, if that is known without a call. */
  findBilledModel?(spec: AgentSpec, env: Env): Promise<string | undefined>;
  /** The models that the CLI offers, its default first. Empty if `spec` or the user's settings select the model. */
  listDefaultModels?(spec: AgentSpec, env: Env): Promise<string[]>;
  /** The CLI enforces no schema, so a step asks for an invalid reply once more, in the same session. */
  needsReplyCorrection?: boolean;
  /** Converts `prompt` to the text for the CLI's stdin. */
  formatPrompt?(prompt: string, call: AgentCall): string;
  launch(call: AgentCall): Promise<LaunchSpec>;
  /** Must be idempotent: a later worker may call it again for the same `output`, which may be truncated. */
  read(call: AgentCall, output: AgentOutput): Promise<AgentResult>;
  /**
   * The command with which a person reopens a session interactively, outside the sandbox. It must ask before it acts,
   * must load no settings from `directory`, which agents wrote, and is printed, so it must hold no secret.
   */
  buildResumeCommand?(request: ResumeRequest): string[] | undefined;
  /** For a CLI that prints a message in chunks: `stdout` with each run of chunks joined into one line. */
  joinChunks?(stdout: string): string;
  /** The message or tool call that one `line` of stdout reports. If unset, logs show each line as it is. */
  readTranscriptEntry?(line: string): TranscriptEntry | undefined;
  /** The tool output that one `line` of stdout reports, if any. */
  readToolResult?(line: string): string | undefined;
}
