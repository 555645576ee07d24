import type { AgentSpec } from '../../../src/engine/spec.ts';
import type { ModelAction } from '../../support/mock-model.ts';

/** What the conformance suite needs to know about one adapter. */
export interface AdapterFixture {
  /** Its column in the table of capabilities. */
  title: string;
  /** The role, with a `model` that has a list price. */
  spec: Partial<AgentSpec>;
  /** The API key that must reach the model. */
  key: string;
  /** What `inspect` reports for the settings of `setUpRealClis`. */
  billing: string;
  /** Files in the user's home that the CLI loads, so that an agent must not modify them. */
  protectedFiles: string[];
  /** A call of the CLI's own tool for writing a file, if that is not a shell command. */
  createWriteAction?(file: string, content: string): ModelAction;
  /**
   * Adds every setting with which the repository or the user could run a program, and makes the user trust `repo`.
   * Each program creates `markerFile`. The result has the files for the repository.
   */
  addHooksAndServers(paths: { home: string; repo: string; markerFile: string; url: string }): Record<string, string>;
  /** The provider's responses, in its own format. */
  errors: Record<'invalidKey' | 'noCredit' | 'unknownModel' | 'rateLimit', ModelAction>;
  /** Part of the message for `errors.invalidKey`. */
  loginHint: string;
  /** By capability key, the table's text for each capability that it lacks. The suite asserts that its check fails. */
  limitations: Record<string, string>;
}

export const createProviderError = (status: number, error: object): ModelAction => ({ status, error });

/** The hook format that Claude Code defined and other CLIs share. */
export const createSessionStartHooks = (markerFile: string) => ({
  SessionStart: [{ hooks: [{ type: 'command', command: `touch ${markerFile}` }] }],
});
