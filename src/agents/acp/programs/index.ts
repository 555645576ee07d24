import { basename } from 'node:path';
import type { AgentSpec } from '../../../engine/spec.ts';
import { copilot } from './copilot.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';
import type { KnownProgram } from './program.ts';
import { qwen } from './qwen.ts';

/** By the name of the executable. */
export const KNOWN_PROGRAMS = new Map(Object.entries({ copilot, gemini, opencode, qwen }));

const UNKNOWN_PROGRAM: KnownProgram = {
  loginHint:
    "Log in with the program itself, or set its key in the role's `env`. In the sandbox, list its home under " +
    '`sandbox.write`.',
  prepare: async ({ env }) => ({ args: [], env, write: [], readOnly: [], hide: [] }),
};

export const getProgramName = ({ command: [program = ''] = [] }: AgentSpec): string => basename(program);

export const getProgram = (spec: AgentSpec): KnownProgram =>
  KNOWN_PROGRAMS.get(getProgramName(spec)) ?? UNKNOWN_PROGRAM;
