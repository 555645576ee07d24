import type { AgentSpec } from '../engine/spec.ts';
import { acp } from './acp/index.ts';
import type { Agent } from './agent.ts';
import { claude } from './claude/index.ts';
import { codex } from './codex/index.ts';
import { command } from './command/index.ts';
import { gemini } from './gemini/index.ts';
import { opencode } from './opencode/index.ts';

export const AGENTS: Record<AgentSpec['agent'], Agent> = { claude, codex, gemini, opencode, acp, command };
