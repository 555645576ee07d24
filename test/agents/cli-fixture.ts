import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { WorkReply } from '../../src/engine/replies.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';
import { getProcessTag, killTaggedProcesses } from '../../src/platform/process/kill.ts';
import { getProcessFiles } from '../../src/platform/process/step-files.ts';
import { superviseProcess } from '../../src/platform/process/supervisor.ts';
import { buildSandboxedCommand } from '../../src/runtime/steps/sandboxed-command.ts';
import { writeFiles } from '../support/files.ts';
import { startMockModel, USAGE } from '../support/mock-model.ts';
import { setUpRealClis } from '../support/real-clis.ts';

export const PROMPT = 'Do the task.';
export const DONE = { reply: { status: 'done' } };
export const APPROVE = { reply: { verdict: 'approve' } };

const CALL_TIMEOUT_MS = 100_000;
const CREATE_WORKTREE =
  'git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm a && git worktree add ../worktree';

export const getExpectedTokens = (responseCount: number) =>
  Object.fromEntries(Object.entries(USAGE).map(([kind, count]) => [kind, count * responseCount]));

/** A user whose real CLIs reach a mock model, and a linked worktree of their repository. `baseSpec` is the role. */
export async function createCliFixture(baseSpec, registerCleanup = onTestFinished) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'codearmy-')));
  const [home, repo, worktree, results] = ['home', 'repo', 'worktree', 'results'].map((name) => join(root, name));
  const tag = getProcessTag({ runtime: root }, 'agent');
  const model = await startMockModel();
  registerCleanup(async () => {
    await killTaggedProcesses(tag);
    model.close();
    rmSync(root, { recursive: true, force: true });
  });
  writeFiles(root, { 'repo/a.txt': 'one\n', 'results/.keep': '' });
  const env = await setUpRealClis(home, model.url);
  await execa('sh', ['-c', CREATE_WORKTREE], { cwd: repo, env, extendEnv: false });
  const spec = { args: [], env: {}, ...baseSpec };
  const homePaths = getHomePaths(join(root, 'codearmy'));

  async function buildCommand(call, prompt) {
    const launched = await AGENTS[spec.agent].launch(call);
    const config = { sandbox: call.sandboxed && { write: [], hide: [] } };
    const record = { paths: { home: homePaths }, spec: { config, repos: [{ source: repo, isUrl: false }] } };
    const write = [call.scratch, ...call.writable, ...launched.write];
    const { worktree, privateDirectory } = call;
    const access = { ...launched, write, runs: spec.agent, worktree, privateDirectory, keepsEdits: !call.readOnly };
    const stdin = AGENTS[spec.agent].formatPrompt?.(prompt, call) ?? prompt;
    return { ...(await buildSandboxedCommand({ record, env }, access)), stdin };
  }

  /** Makes one call as a step does, with `script` as the model. `changes` override the fields of its `AgentCall`. */
  async function callAgent(script, { supervise = superviseProcess, prompt = PROMPT, ...changes } = {}) {
    model.script = script;
    const firstTurnIndex = model.turns.length;
    const dir = join(mkdtempSync(join(root, 'step-')), 'agent');
    const scratch = join(dir, 'io');
    mkdirSync(scratch, { recursive: true });
    const writable = changes.readOnly ? [] : [results];
    const call = { env, worktree, scratch, writable, readOnly: false, sandboxed: true, reply: WorkReply, ...changes };
    call.privateDirectory = join(homePaths.secrets, randomUUID());
    call.sessionsDirectory = join(homePaths.secrets, 'sessions');
    call.checkout = repo;
    call.spec = { ...spec, ...changes.spec };
    call.env = { ...call.env, ...call.spec.env, PWD: call.worktree };
    const launch = () => buildCommand(call, prompt);
    const { exit, terminationReason } = await supervise({ dir, tag, limits: { totalMs: CALL_TIMEOUT_MS }, launch });
    const { stdout, stderr } = getProcessFiles(dir);
    const output = { exit, stdoutFile: stdout, stderrFile: stderr };
    const read = (agents = AGENTS) => agents[spec.agent].read(call, output);
    const turns = model.turns.slice(firstTurnIndex);
    return { ...(await read()), read, output, terminationReason, turns, turn: turns.at(-1) };
  }

  /** Stops the running call as a control does. */
  const stopAgent = () => killTaggedProcesses(tag);
  const readRootFile = (path) => readFileSync(join(root, path), 'utf8');
  return { root, home, homePaths, repo, worktree, results, env, spec, model, callAgent, stopAgent, readRootFile };
}
