import { Console } from 'node:console';
import { createRequire } from 'node:module';
import type * as mcpServer from '../../api/mcp/server.ts';
import { createCliContext } from '../context.ts';
import { deferSignals } from '../defer-signals.ts';

export function runMcpCommand(): void {
  // stdout carries the protocol, so no library may log to it.
  globalThis.console = new Console(process.stderr);
  const { serveMcp }: typeof mcpServer = createRequire(import.meta.url)('./mcp.js');
  // A client signals its servers when it exits, which must not interrupt a start or a landing.
  serveMcp(createCliContext(), (work) => deferSignals('Finishing the current tool call first.', work));
}
