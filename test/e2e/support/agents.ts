import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import which from 'which';

const AGENT_PATH = fileURLToPath(new URL('agent.sh', import.meta.url));
const BASH_PATH = which.sync('bash');
const END_OF_REQUEST = '\0end of request\0';

export interface AgentCall {
  role: string;
  task?: string;
  attempt: number;
  prompt: string;
  /** Any `args` of the role. */
  args: string[];
  cwd: string;
  env: Record<string, string>;
  pid: number;
}

/** What the agent's process does: runs `sh` in its worktree, writes `reply`, and exits. */
export interface AgentAction {
  sh?: string;
  reply?: unknown;
  exit?: number;
}

/** Returning `undefined` selects the default action: an executor writes `<task>.txt`, a review role approves. */
export type AgentScript = (call: AgentCall) => AgentAction | undefined | Promise<AgentAction | undefined>;

const scripts = new Map<string, AgentScript>();

const server = createServer((socket) => {
  let received = '';
  socket.setEncoding('utf8').on('data', async (chunk) => {
    received += chunk;
    if (!received.endsWith(END_OF_REQUEST)) return;
    const { scriptId, call } = parseRequest(received);
    const { sh = '', reply, exit = '' } = (await scripts.get(scriptId)(call)) ?? getDefaultAction(call);
    socket.end([sh, JSON.stringify(reply) ?? '', exit, ''].join('\0'));
  });
  // An agent may be killed at any moment, even while it sends its request.
  socket.on('error', () => {});
}).listen(0, '127.0.0.1');
await once(server.unref(), 'listening');

/** Returns a role that runs `script`, and its calls so far. An agent runs until its script's promise settles. */
export function registerScript(script: AgentScript) {
  const id = randomUUID();
  const calls: AgentCall[] = [];
  scripts.set(id, (call) => {
    calls.push(call);
    return script(call);
  });
  return { calls, spec: { agent: 'command', command: [BASH_PATH, AGENT_PATH, `${server.address().port}`, id] } };
}

function parseRequest(request: string) {
  const [scriptId, pid, cwd, argumentCount, ...fields] = request.slice(0, -END_OF_REQUEST.length).split('\0');
  const args = fields.splice(0, Number(argumentCount));
  const variables = fields.splice(0, fields.indexOf('') + 1).slice(0, -1);
  const env = Object.fromEntries(variables.map((variable) => variable.split(/=(.*)/s, 2)));
  const { CODEARMY_ROLE: role, CODEARMY_TASK: task, CODEARMY_ATTEMPT: attempt } = env;
  const call = { role, task, attempt: Number(attempt), prompt: fields.join('\0'), args, cwd, env, pid: Number(pid) };
  return { scriptId, call };
}

function getDefaultAction({ role, task }: AgentCall): AgentAction {
  if (role === 'executor' || role === 'debugger') return { sh: `echo ${task} > ${task}.txt` };
  if (role !== 'planner') return { reply: { verdict: 'approve' } };
  return { reply: { tasks: [createPlannedTask('T001')] } };
}

/** A task with all the fields that a planner must supply. */
export const createPlannedTask = (id: string, fields = {}) => ({
  id,
  title: `Task ${id}`,
  goal: `Write ${id}.txt`,
  acceptance: [`${id}.txt exists`],
  files: [`${id}.txt`],
  ...fields,
});
