import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { getServiceFiles } from '../../src/platform/home/service-files.ts';
import { TrustStore } from '../../src/platform/home/trust-store.ts';
import { writeFiles } from '../support/files.ts';
import { createPlannedTask } from './support/agents.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { runWorkflowCommand, waitUntil } from './support/faults.ts';

const TOKENS = {
  GITLAB_TOKEN: 'dummy-gitlab-1',
  FEISHU_APP_SECRET: 'dummy-feishu-2',
  CODEARMY_WEBHOOK_SECRET: 'dummy-hook-3',
};
const environment = await createTestEnvironment({
  ...TOKENS,
  npm_config_offline: 'true',
  npm_config_update_notifier: 'false',
});
afterAll(environment.close);

const listFiles = (dir: string) =>
  readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));

test('an agent and a check can install a package and run tests', async () => {
  writeFiles(environment.dir, {
    'package/package.json': '{"name":"six","version":"1.0.0"}',
    'package/index.js': 'module.exports = 6',
  });
  const project = environment.createRepo({
    'package.json': '{"scripts":{"test":"node test.js"}}',
    'test.js': '',
    '.gitignore': 'node_modules\n',
  });
  await execa('tar', ['-czf', join(project.path, 'six.tgz'), 'package'], { cwd: environment.dir });
  project.runGit('add', 'six.tgz');
  project.runGit('commit', '-qm', 'Add a package');
  const sh = `npm install ./six.tgz; echo 'console.log(require("six") * 7, "passed")' > test.js; npm test`;
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A', { verify: ['npm ci && npm test'] })],
    config: { sandbox: true, setup: [], verify: [] },
    agent: ({ role }) => (role === 'executor' ? { sh } : undefined),
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect((await run.runCommand('logs', 'A')).stdout.match(/│ 42 passed/g)).toHaveLength(2);
  expect(project.runGit('diff', '--name-only', 'main', run.branch)).toBe('package-lock.json\npackage.json\ntest.js');
  expect(existsSync(join(environment.env.HOME, '.npm/_cacache'))).toBe(true);
});

// With the sandbox off, the same probes must all succeed, or they would prove nothing.
test.each([true, false])(
  'agents and checks are confined to their own worktree and results (sandbox: %s)',
  async (sandbox) => {
    const userHome = environment.env.HOME;
    writeFiles(userHome, { '.claude/settings.json': '{}', '.codex/config.toml': '#', '.ssh/id': 'dummy' });
    const script = join(environment.dir, `probes-${sandbox}`, 'probe.sh');
    const run = environment.createCampaign({
      tasks: [createTask('A', { verify: [`sh ${script}`] }), createTask('B')],
      config: { sandbox },
      async agent({ role, task }) {
        // B's worktree exists, and is in use, while A runs the probes.
        if (task === 'B') await waitUntil(() => run.getCalledRoles('A').includes('reviewer'));
        if (task !== 'A' || role !== 'executor') return undefined;
        const { cwd } = await waitUntil(() => run.calls.find((call) => call.task === 'B'));
        writeProbes(cwd);
        return { sh: `echo A > A.txt; sh ${script}` };
      },
    });
    const { paths, project } = run;
    const clone = paths.clone(project.path.split('/').at(-1));
    const reads = {
      key: join(environment.home.secrets, 'payload.key'),
      shell: paths.shellEnv,
      ssh: join(userHome, '.ssh/id'),
    };
    const writes = {
      checkout: join(project.path, 'README.md'),
      'checkout-git': join(project.path, '.git/config'),
      record: paths.events,
      objects: join(clone, 'objects/planted'),
      refs: join(clone, 'config'),
      bookkeeping: '../.codearmy/planted',
      inbox: join(environment.home.inbox, '.planted'),
      trust: join(environment.home.secrets, 'trust', 'planted.json'),
      claude: join(userHome, '.claude/settings.json'),
      codex: join(userHome, '.codex/config.toml'),
    };
    await new TrustStore(environment.home, project.path).addValues(['a value']);
    function writeProbes(otherWorktree) {
      const all = {
        ...writes,
        neighbour: join(otherWorktree, 'README.md'),
        own: 'README.md',
        results: '$CODEARMY_RESULTS/a',
      };
      const lines = [
        ...Object.entries(reads).map(([name, file]) => `test -n "$(cat "${file}")" && echo "could: ${name}"`),
        // An empty append requires write permission, and changes no content if it succeeds.
        ...Object.entries(all).map(([name, file]) => `(: >> "${file}") && echo "could: ${name}"`),
      ];
      writeFiles('/', { [script]: lines.join('\n') });
    }
    writeFiles('/', { [script]: '' });

    const { exitCode, all } = await run.start([], { env: { PROBES: script } });
    expect(exitCode, all).toBe(0);
    const allowed = [...(sandbox ? [] : [...Object.keys({ ...reads, ...writes }), 'neighbour']), 'own', 'results'];
    for (const output of ['A.1.execute/agent/stdout', 'A.2.check/check-1/stdout']) {
      expect(readFileSync(paths.step(output), 'utf8').match(/(?<=^could: ).+/gm)).toEqual(allowed);
    }
  },
);

test('nothing that a planner or a review role writes is kept', async () => {
  const tamperScript = `echo judged > README.md; echo judged > planted.txt; echo judged > "$CODEARMY_RESULTS/notes.md"`;
  const run = environment.createCampaign({
    config: { sandbox: true },
    agent({ role }) {
      if (role === 'executor') return { sh: 'echo mine > T001.txt; echo mine > "$CODEARMY_RESULTS/notes.md"' };
      const reply = role === 'planner' ? { tasks: [createPlannedTask('T001')] } : { verdict: 'approve' };
      return { sh: `test ! -e planted.txt; (${tamperScript}) || true`, reply };
    },
  });
  const { exitCode, all } = await run.start();
  expect(exitCode, all).toBe(0);
  expect(run.getCalledRoles()).toEqual(['planner', 'plan_reviewer', 'executor', 'reviewer', 'acceptor']);
  expect(run.project.runGit('diff', '--name-only', 'main', run.branch)).toBe('T001.txt');
  expect(run.readRecordFile('phases/P01/tasks/T001/results/notes.md')).toBe('mine\n');
});

test('an unsigned signal is logged and ignored, and the run still takes signed ones', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  expect((await run.start(['--approve-plan'])).exitCode).toBe(3);
  const forged = { id: 'forged', command: 'abort', by: 'a stranger', via: 'cli' };
  await runWorkflowCommand(environment, run, 'signal', '--name', 'abort', '--input', JSON.stringify(forged));
  await run.runCommand('approve');
  const { exitCode, all } = await run.runCommand('watch');
  expect(exitCode, all).toBe(0);
  expect(await runWorkflowCommand(environment, run, 'show')).toContain(
    Buffer.from(JSON.stringify(forged)).toString('base64'),
  );
  expect(run.readRecordFile('events.jsonl').match(/"command":"\w+"/g)).toEqual(['"command":"approve"']);
  expect(readFileSync(getServiceFiles(environment.home).log, 'utf8')).toContain(
    'Ignored a signal with an unsigned payload',
  );
});

test("the integrations' tokens reach no agent or check, and the agents' keys reach no check", async () => {
  const run = environment.createCampaign({
    tasks: [createTask('A')],
    config: { sandbox: true, setup: ['env'], verify: ['env'] },
  });
  const { exitCode, all } = await run.start([], {
    env: { ANTHROPIC_API_KEY: 'dummy-anthropic-4', PLAIN: 'passed on' },
  });
  expect(exitCode, all).toBe(0);
  const logOutput = (await run.runCommand('logs')).stdout + (await run.runCommand('logs', 'A')).stdout;
  const visibleText = JSON.stringify(run.calls) + logOutput;
  expect(logOutput).toContain('PLAIN=passed on');
  expect(logOutput).not.toContain('ANTHROPIC_API_KEY');
  expect(
    Object.entries(TOKENS)
      .flat()
      .filter((text) => visibleText.includes(text)),
  ).toEqual([]);
});

test('a secret that an agent or a check prints is in no file, history, prompt or output', async () => {
  const secrets = {
    SHELL_TOKEN: 'dummy-of-the-shell-5',
    ROLE_KEY: 'dummy-of-the-role-6',
    DB_PASSWORD: 'dummy-of-the-file-7',
  };
  const leakScript = 'echo "leaked $SHELL_TOKEN $ROLE_KEY $(cat .env)"';
  const project = environment.createRepo({ '.gitignore': '.env\n' });
  writeFiles(project.path, { '.env': `DB_PASSWORD=${secrets.DB_PASSWORD}\n` });
  const run = environment.createCampaign({
    project,
    tasks: [createTask('A', { verify: [`${leakScript}; test -e second`] })],
    config: (agent) => ({
      sandbox: true,
      copy: ['.env'],
      roles: { executor: { ...agent, env: { ROLE_KEY: secrets.ROLE_KEY } } },
    }),
    agent({ role, attempt }) {
      if (role === 'reviewer' || role === 'acceptor') return { sh: leakScript, reply: { verdict: 'approve' } };
      return [
        { sh: `${leakScript}; ${leakScript} >&2; exit 1` },
        { sh: `${leakScript}; touch first` },
        {
          sh: `${leakScript} > "$CODEARMY_RESULTS/notes.md"; touch second`,
          reply: { status: 'done', summary: `leaked ${secrets.ROLE_KEY}` },
        },
      ][attempt - 1];
    },
  });
  const { exitCode, all } = await run.start([], { env: { SHELL_TOKEN: secrets.SHELL_TOKEN } });
  expect(exitCode, all).toBe(0);
  const commands = [['status'], ['status', '--json'], ['logs'], ['logs', 'A'], ['logs', 'A', '--json'], ['diff']];
  const texts = {
    output: [all, ...(await Promise.all(commands.map(async (args) => (await run.runCommand(...args)).all)))].join('\n'),
    prompts: run.calls.map(({ prompt }) => prompt).join('\n'),
    commits: project.runGit('log', run.branch),
    record: project.runGit('-C', run.paths.record, 'log', '--patch'),
  };
  expect(Object.keys(texts).filter((name) => !/leaked \\?\*/.test(texts[name]))).toEqual([]);
  texts.history = (await runWorkflowCommand(environment, run, 'show')).replace(/(?<="data": ")[^"]+/g, (data) =>
    atob(data),
  );
  await environment.runCli(['down']);
  for (const file of listFiles(environment.home.root)) {
    if (!file.startsWith(environment.home.secrets)) texts[file] = readFileSync(file, 'latin1');
  }
  expect(
    Object.keys(texts).filter((name) => Object.values(secrets).some((secret) => texts[name].includes(secret))),
  ).toEqual([]);
});
