import assert from 'node:assert';
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa, execaSync } from 'execa';
import { inject } from 'vitest';
import which from 'which';
import { getStatusJson } from '../../../src/app/queries/get-run-status.ts';
import { readServiceInfo } from '../../../src/app/service-control/info.ts';
import { MODELS } from '../../../src/kinds/models.ts';
import { getHomePaths, getRunPaths, type HomePaths } from '../../../src/platform/home/paths.ts';
import { getServiceFiles } from '../../../src/platform/home/service-files.ts';
import { getProcessTag, killTaggedProcesses } from '../../../src/platform/process/kill.ts';
import { PAGE_ERROR_MESSAGE } from '../../../src/runtime/reports/report-writer.ts';
import { listRuns } from '../../../src/store/find.ts';
import { RunRecord } from '../../../src/store/run-record.ts';
import { writeFiles } from '../../support/files.ts';
import { getTemporalBinary } from '../../support/temporal.ts';
import { type AgentScript, registerScript } from './agents.ts';

export const CLI_PATH = fileURLToPath(new URL('../../../dist/cli.js', import.meta.url));

/** The only programs on the tests' PATH, so that no agent CLI of this machine can be found. */
const PROGRAMS =
  `sh bash env git git-lfs ps bwrap node npm cat cp mv rm ln ls mkdir chmod touch sleep grep sed cut tr head
  awk tail wc yes dd tar test true false printf setsid nohup kill uname dirname basename mkfifo`.split(/\s+/);

let idCounter = 0;
let sharedService: { environment: TestEnvironment; pid: number } | undefined;

/** An id that no other run or repository of this worker process has, and that is no prefix of another. */
export const createId = (prefix: string) => `${prefix}${++idCounter}x`;

/** An isolated environment: a temporary HOME, one codearmy home with its service, and any number of repositories. */
export const createTestEnvironment = (extraEnv: Record<string, string> = {}) => createEnvironment(tmpdir(), extraEnv);

/**
 * Like `createTestEnvironment`, but the codearmy home and its service pass from one test file of a worker process to
 * the next, because starting a service takes seconds. Each file finds no run in the home. It must not stop the service,
 * change the home's settings or clean the whole home, and the service has a HOME and a PATH of its own.
 */
export async function createSharedServiceEnvironment() {
  const parent = inject('sharedServiceDirectory');
  if (!sharedService || sharedService.pid !== (await readServiceInfo(sharedService.environment.home))?.pid) {
    const environment = await createEnvironment(parent);
    const { exitCode, stdout, all } = await environment.runCli(['up', '--json']);
    assert.equal(exitCode, 0, all);
    sharedService = { environment, pid: JSON.parse(stdout).pid };
  }
  const { home } = sharedService.environment;
  const environment = await createEnvironment(parent, { CODEARMY_HOME: home.root });

  /** The service ends a run whose record is gone. Unlike a deletion, a rename cannot race with its writes. */
  async function close() {
    const runIds = listRuns(home);
    const pageErrors = await listPageErrors(home, runIds);
    for (const id of runIds) renameSync(getRunPaths(home, id).record, join(environment.dir, `record-${id}`));
    await killRunProcesses(home, runIds);
    assert.deepEqual(pageErrors, []);
  }
  return { ...environment, close };
}

async function createEnvironment(parent: string, extraEnv: Record<string, string> = {}) {
  const dir = realpathSync(mkdtempSync(join(parent, 'e2e-')));
  mkdirSync(join(dir, 'user'));
  mkdirSync(join(dir, 'bin'));
  symlinkSync(await getTemporalBinary(), join(dir, 'bin', 'temporal'));
  for (const name of PROGRAMS) {
    const programPath = name === 'node' ? process.execPath : which.sync(name, { nothrow: true });
    if (programPath) symlinkSync(programPath, join(dir, 'bin', name));
  }
  const env = {
    PATH: join(dir, 'bin'),
    HOME: join(dir, 'user'),
    CODEARMY_HOME: join(dir, 'user', 'army'),
    GIT_CONFIG_NOSYSTEM: '1',
    ...extraEnv,
  };
  const home = getHomePaths(env.CODEARMY_HOME);

  /** Runs the built CLI. The result can be awaited, or used as a process. */
  const runCli = (args: string[], options = {}) =>
    execa(process.execPath, [CLI_PATH, ...args], {
      cwd: dir,
      reject: false,
      all: true,
      stdin: 'ignore',
      timeout: 100_000,
      killSignal: 'SIGKILL',
      ...options,
      extendEnv: false,
      env: { ...env, ...options.env },
    });

  function createRepo(files: Record<string, string> = { 'README.md': 'A project\n' }, name = createId('repo')) {
    const path = join(dir, name);
    const runGit = (...args: string[]) =>
      execaSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid', ...args], {
        cwd: path,
        env,
        extendEnv: false,
      }).stdout;
    const commit = (changes: Record<string, string>) => {
      writeFiles(path, changes);
      runGit('add', '--', ...Object.keys(changes));
      runGit('commit', '-qm', 'A change by the user');
    };
    mkdirSync(path);
    runGit('init', '-qb', 'main');
    commit(files);
    return { path, runGit, commit };
  }

  /** Describes a campaign with scripted agents in every role. Nothing runs until `start` is called. */
  function createCampaign({
    tasks,
    plan = tasks && { tasks },
    config = {},
    files,
    agent = () => undefined,
    project = createRepo(files),
  }: CampaignOptions) {
    const id = createId('run');
    const { calls, spec } = registerScript(agent);
    const roles = { planner: spec, plan_reviewer: spec, executor: spec, reviewer: spec };
    const configFile = join(dir, `${id}.yaml`);
    const configure = (input) => {
      const overrides = typeof input === 'function' ? input(spec) : input;
      writeFileSync(
        configFile,
        JSON.stringify({ sandbox: false, ...overrides, roles: { ...roles, ...overrides.roles } }),
      );
    };
    configure(config);
    if (plan) writeFileSync(join(dir, `${id}.json`), JSON.stringify(plan));
    const planArgs = plan ? ['--plan', join(dir, `${id}.json`)] : [];
    const paths = getRunPaths(home, id);
    const runCommand = (name: string, ...args: string[]) => runCli([name, id, ...args], { cwd: project.path });
    return {
      id,
      calls,
      project,
      paths,
      configFile,
      configure,
      runCommand,
      branch: `codearmy/${id}`,
      start: (args: string[] = [], options = {}) => {
        const objective = args.includes('--file') ? [] : ['Do the work'];
        return runCli(['run', ...objective, '--id', id, '--config', configFile, ...planArgs, ...args], {
          cwd: project.path,
          ...options,
        });
      },
      getStatus: async () => JSON.parse((await runCommand('status', '--json')).stdout),
      /** The same status without a process, for polling. Its `service` is always up. */
      readStatus: () => getStatusJson(new RunRecord(paths, MODELS), true),
      /** The roles that were called, in order: all of them, or those for one task. */
      getCalledRoles: (task?: string) => calls.filter((call) => !task || call.task === task).map(({ role }) => role),
      /** Reads `file` from the result branch. */
      readLandedFile: (file: string) => project.runGit('show', `codearmy/${id}:${file}`),
      readRecordFile: (file: string) => readFileSync(join(paths.record, file), 'utf8'),
    };
  }

  async function close() {
    await runCli(['down']);
    const runIds = listRuns(home);
    await killRunProcesses(home, runIds);
    const pageErrors = await listPageErrors(home, runIds);
    rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
    assert.deepEqual(pageErrors, []);
  }

  return { dir, home, env, runCli, createRepo, createCampaign, close };
}

const killRunProcesses = (home: HomePaths, runIds: string[]) =>
  Promise.all(runIds.map((id) => killTaggedProcesses(getProcessTag(getRunPaths(home, id)))));

/** A page that cannot be rendered never stops a run, so no other assertion would see it. */
async function listPageErrors(home: HomePaths, runIds: string[]): Promise<string[]> {
  const log = await readFile(getServiceFiles(home).log, 'utf8').catch(() => '');
  // Tests fill the disk and break a task.json on purpose.
  return log
    .split('\n')
    .filter((line) => line.includes(PAGE_ERROR_MESSAGE) && !/ENOSPC|task\.json:/.test(line))
    .filter((line) => runIds.some((id) => line.includes(`"run":"${id}"`)));
}

export type TestEnvironment = Awaited<ReturnType<typeof createEnvironment>>;

interface CampaignOptions {
  /** Either of these is passed with `--plan`. With neither, the planner is called. */
  tasks?: object[];
  plan?: object;
  /** A function receives the scripted agent's spec. The sandbox is off unless this turns it on. */
  config?: object | ((agent: object) => object);
  files?: Record<string, string>;
  project?: ReturnType<TestEnvironment['createRepo']>;
  agent?: AgentScript;
}

export const createTask = (id: string, fields = {}) => ({ id, title: `Task ${id}`, ...fields });
