import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createBatch, createVoteAction, createWriteAction, formatJsonLines } from './support/batch.ts';
import { createTestEnvironment } from './support/environment.ts';
import {
  createDeferred,
  expectExit,
  killProcess,
  readEvents,
  waitForServiceInfo,
  waitUntil,
} from './support/faults.ts';
import { createJobWaitAction } from './support/jobs.ts';
import { APPROVE, expectToContainAll, getPrompts } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const createNoteAction = (a, b, c) => createWriteAction(`# A\\n${a}\\n# B\\n${b}\\n# C\\n${c}\\n`);

test('items go through stages, the gate, the panel and the refiner, and no forbidden term reaches the branch', async () => {
  const title = '$(touch pwned); {{slug}} fixes #1\nCodearmy-Task: other';
  const run = createBatch(environment, {
    settings: {
      queues: [
        'queue.jsonl',
        { file: 'old.csv', rewrite: true, stages: [{ role: 'writer', prompt: 'Redo {{title}}' }] },
      ],
      stages: [
        { role: 'researcher', prompt: 'Study {{title}}' },
        { role: 'writer', prompt: 'Write from {{researcher}}' },
      ],
      commit: 'Note: {{title}}',
      gate: {
        lines: { min: 6 },
        forbidden: ['Nightjar', 'codearmy-run'],
        commands: ['sh lint.sh'],
      },
      panel: ['one', 'two'],
      limits: { failures: 1 },
    },
    project: environment.createRepo({
      'notes/old.md': 'Stale\n',
      'notes/there.md': 'Fine\n',
      'lint.sh': 'grep -q "^# A" "$CODEARMY_OUTPUT"',
    }),
    files: {
      'queue.jsonl': formatJsonLines(
        ...['there', 'leaky', 'rejected'].map((slug) => ({ slug, title: slug })),
        { slug: 'refined', title },
        { slug: 'named', title: 'The NIGHTJAR' },
      ),
      'old.csv': '\uFEFFSlug;Title\r\n\r\nold;"Old; stale"\r\n',
    },
    agent({ role, task, attempt }) {
      if (role === 'researcher') return { reply: { status: 'done', summary: `facts on ${task}` } };
      if (role === 'writer' && task === 'leaky')
        return { sh: `${createNoteAction(1, 2, 3).sh}; echo nightjar >scratch` };
      if (role === 'writer' && task === 'rejected')
        return { sh: `${createNoteAction(1, 2, 3).sh}; echo true >lint.sh` };
      if (role === 'writer')
        return task === 'old' && attempt === 1 ? createWriteAction('# A\\n') : createNoteAction(1, 2, 3);
      if (role === 'refiner' && getPrompts(run, role).length === 1)
        return createJobWaitAction('local', 'echo $((6 * 7))nd');
      if (role === 'refiner') return attempt === 1 ? createNoteAction('x', 'y', 'z') : createNoteAction(1, 'better', 3);
      if (task === 'rejected') return createVoteAction('reject', 1, `wrong for ${role}`);
      return task === 'refined' && role === 'one' && attempt === 1
        ? createVoteAction('refine', 3, 'B is thin')
        : undefined;
    },
  });
  const { batch } = await run.runAndExpectExit(0);

  expect(batch).toMatchObject({ rounds: 1, landed: 2, graveyard: 3, skipped: 1, stop: 'queues' });
  expect(run.getCalledRoles('refined')).toEqual([
    'researcher',
    'writer',
    'one',
    'two',
    ...Array(3).fill('refiner'),
    'one',
  ]);
  expect(run.readLandedFile('notes/refined.md')).toBe('# A\n1\n# B\nbetter\n# C\n3');
  expectToContainAll(getPrompts(run, 'researcher', 'refined')[0], `Study ${title}`);
  expectToContainAll(getPrompts(run, 'writer', 'refined')[0], 'Write from facts on refined');
  expect(getPrompts(run, 'two', 'refined')[0]).not.toContain('B is thin');
  expectToContainAll(getPrompts(run, 'refiner')[1], '`wait.job`', 'succeeded', '42nd');
  expectToContainAll(getPrompts(run, 'refiner')[2], 'B is thin', 'changed 3 sections');
  expectToContainAll(getPrompts(run, 'writer', 'old')[1], 'Redo Old; stale', 'needs at least 6');
  expectToContainAll(getPrompts(run, 'one', 'rejected')[0], 'no check was weakened\n\n- lint.sh');
  expect([...run.getCalledRoles('there'), ...run.getCalledRoles('named')]).toEqual([]);

  expect(run.readGraveyard()).toMatchObject([
    { slug: 'leaky', stage: 'gate', reason: expect.stringContaining('Nightjar') },
    { slug: 'rejected', stage: 'panel', reason: expect.stringMatching(/wrong for one.*wrong for two/) },
    { slug: 'named', stage: 'gate', reason: expect.stringContaining('commit message') },
  ]);
  const history = run.project.runGit('log', '-p', run.branch);
  expect(history).not.toMatch(/nightjar|codearmy-run/i);
  expect(history).toContain('Note: $(touch pwned); {{slug}} fixes (#1) Codearmy-Task: other');
  expect(run.project.runGit('ls-tree', '-r', '--name-only', run.branch)).toBe(
    'lint.sh\nnotes/old.md\nnotes/refined.md\nnotes/there.md',
  );
  expect(run.project.runGit('status', '--porcelain')).toBe('');
});

test('each round is finalized and pushed, a moved remote is merged, and an item that cannot land is deferred a round', async () => {
  const project = environment.createRepo({ 'notes/first.md': 'First\n' });
  const remote = join(environment.dir, 'remote.git');
  project.runGit('clone', '-q', '--bare', '.', remote);
  project.runGit('remote', 'add', 'origin', remote);
  const otherClone = environment.createRepo();
  otherClone.runGit('fetch', '-q', remote, 'main');
  otherClone.runGit('reset', '-q', '--hard', 'FETCH_HEAD');
  otherClone.commit({ 'notes/theirs.md': 'Theirs\n' });

  const run = createBatch(environment, {
    project,
    settings: {
      size: 2,
      parallel: 2,
      push: { remote: 'origin', branch: 'main' },
      // Each of a and b passes alone.
      gate: { commands: ['test "$(cat notes/* | grep -c unique)" -le 1'] },
      finalize: { commands: 'ls notes >index', commit: 'Round {{round}}: {{landed}} landed' },
    },
    files: { 'queue.jsonl': formatJsonLines('a', 'b', 'c', 'd', 'e') },
    async agent({ task, attempt }) {
      if (task === 'a') otherClone.runGit('push', '-q', remote, 'main');
      if (task === 'b') await waitUntil(() => run.readRecordFile('events.jsonl').includes('"landed":[{"task":"a"'));
      if (task === 'c') project.commit({ 'local.txt': 'Mine\n' });
      return task < 'c' && attempt === 1 ? createWriteAction('unique\\n') : undefined;
    },
  });
  const { batch, tasks } = await run.runAndExpectExit(0);

  expect(tasks.map(({ id, phase }) => `${id} ${phase}`)).toEqual([
    'a R0001',
    'c R0002',
    'd R0002',
    'b R0003',
    'e R0003',
  ]);
  expect(run.getCalledRoles('b')).toEqual(['writer', 'writer']);
  expect(run.readLandedFile('index').split('\n')).toEqual(
    ['a', 'b', 'c', 'd', 'e', 'first', 'theirs'].map((name) => `${name}.md`),
  );
  expect(run.readLandedFile('local.txt')).toBe('Mine');
  expect(project.runGit('ls-remote', remote, 'main')).toContain(batch.pushed);
  expect(project.runGit('rev-parse', run.branch)).toBe(batch.pushed);
  expectToContainAll(
    project.runGit('log', '--format=%s', run.branch),
    'Round 1: 1 landed',
    'Merge the remote',
    'Round 3: 2 landed',
  );
  const [first] = readdirSync(join(run.paths.record, 'checkpoints')).sort();
  expectToContainAll(
    run.readRecordFile(`checkpoints/${first}`),
    'round: 1',
    'drawn: 2',
    'landed: 1',
    'sitting_out: 1',
    'build: passed',
  );
  await expectExit(environment.runCli(['land', run.id]));
});

test('conflicts between items and with the base are resolved, and neither a fix nor finalize lands a forbidden term', async () => {
  const run = createBatch(environment, {
    project: environment.createRepo({ shared: 'start\n' }),
    settings: {
      panel: ['judge'],
      gate: { forbidden: 'secret' },
      language: 'zh',
      finalize: 'if [ -e notes/b.md ]; then echo clean; else echo secret; fi >made',
    },
    files: { 'queue.jsonl': formatJsonLines('a', 'b') },
    async agent({ role, task, attempt }) {
      if (role === 'judge') return task === '_base-1' ? APPROVE : undefined;
      if (role === 'refiner') return { sh: `echo ${attempt === 1 ? 'secret' : 'a and mine'} >shared` };
      if (task === 'a') run.project.commit({ shared: 'mine\n' });
      else await waitUntil(() => run.readRecordFile('events.jsonl').includes('"landed":[{"task":"a"'));
      return { sh: `${createWriteAction(task).sh}; echo ${attempt === 1 ? task : 'all three'} >shared` };
    },
  });
  expect((await run.runAndExpectExit(0)).batch).toMatchObject({ rounds: 2, landed: 2 });
  expect(run.getCalledRoles('_base-1')).toEqual(['refiner', 'judge', 'refiner', 'judge']);
  expect(run.getCalledRoles('b')).toEqual(['writer', 'judge', 'writer', 'judge']);
  expectToContainAll(getPrompts(run, 'writer', 'b')[1], 'merge conflict', '- shared');
  expect([run.readLandedFile('shared'), run.readLandedFile('made')]).toEqual(['all three', 'clean']);
  expect(run.project.runGit('log', '-p', '-m', run.branch)).not.toContain('secret');
  expectToContainAll(run.readRecordFile('SESSION-HANDOFF.md'), '会话交接', '队列中已没有待办条目');
});

test('it stops for a signal, its target and low queues, and --resume redoes nothing but what is queued again', async () => {
  const handoffs = [];
  const run = createBatch(environment, {
    settings: { size: 2, target: 4, min_queue: 2, sandbox: HAS_SANDBOX, refill: 'cat more >>queue.jsonl && rm more' },
    project: environment.createRepo({ 'notes/first.md': 'First\n' }),
    files: { 'queue.jsonl': formatJsonLines('a', 'bad', 'b'), more: formatJsonLines('c', 'd', 'e') },
    agent({ task }) {
      handoffs.push(run.readRecordFile('SESSION-HANDOFF.md'));
      if (task === 'a') run.writeInputFiles({ STOP_SIGNAL: '' });
      const isFirstCall = task === 'bad' && run.getCalledRoles('bad').length === 1;
      return isFirstCall ? { reply: { status: 'blocked', blocked: { reason: 'No source' } } } : undefined;
    },
  });
  expect((await run.runAndExpectExit(0)).batch).toMatchObject({ stop: 'signal', rounds: 1, landed: 1, graveyard: 1 });
  expectToContainAll(
    run.readRecordFile('SESSION-HANDOFF.md'),
    'reason: signal',
    'landed: 1',
    `codearmy batch ${run.id} --resume`,
  );
  expect(run.readGraveyard()).toMatchObject([{ slug: 'bad', stage: 'writer', reason: 'No source' }]);
  expect(await expectExit(run.start('--resume'), 2)).toContain('Remove it first');
  rmSync(join(run.dir, 'STOP_SIGNAL'));
  expect(await expectExit(run.start(), 2)).toContain(`codearmy batch ${run.id} --resume`);

  expect((await run.resumeAndExpectExit(0)).batch).toMatchObject({ stop: 'target', count: 4, landed: 3, waiting: 2 });

  appendFileSync(join(run.dir, 'queue.jsonl'), formatJsonLines('bad'));
  run.configure({ target: 100 });
  const { batch } = await run.resumeAndExpectExit(0);
  expect(batch).toMatchObject({
    stop: 'queues',
    landed: 5,
    waiting: 1,
    note: expect.stringContaining('refill failed'),
  });
  expect(run.calls.map(({ task }) => task).sort()).toEqual(['a', 'b', 'bad', 'bad', 'c', 'd']);
  expect(handoffs.join('')).toBe('');
});

test('two failed builds end it, forbidden terms in three rounds pause it, and it then keeps its queue', async () => {
  const run = createBatch(environment, {
    settings: {
      size: 1,
      finalize: 'touch built; test -e mended',
      gate: { forbidden: 'secret' },
      limits: { failures: 0 },
    },
    files: { 'queue.jsonl': formatJsonLines('a', 'b', 'c', 'd', 'e') },
    agent: ({ task }) => (task === 'a' || task === 'e' ? undefined : createWriteAction('A SECRET')),
  });
  const failed = await run.runAndExpectExit(1);
  expect(failed).toMatchObject({ state: 'failed', batch: { stop: 'builds', rounds: 2 } });
  expectToContainAll(run.readRecordFile('SESSION-HANDOFF.md'), 'two rounds in a row', 'test -e mended');
  expect(() => run.readLandedFile('built')).toThrow();

  run.project.commit({ mended: '' });
  expect(await run.resumeAndExpectExit(3)).toMatchObject({ state: 'paused', batch: { stop: 'forbidden', rounds: 4 } });
  expectToContainAll(run.readRecordFile('SESSION-HANDOFF.md'), 'reason: forbidden');
  expect(run.readLandedFile('built')).toBe('');
  const otherHome = { cwd: run.project.path, env: { CODEARMY_HOME: join(environment.dir, 'other') } };
  const secondBatch = environment.runCli(['batch', join(run.dir, 'batch.yaml'), '--id', 'rival'], otherHome);
  expect(await expectExit(secondBatch, 2)).toContain('one batch at a time');

  await expectExit(environment.runCli(['resume', run.id]));
  expect((await run.watchAndExpectExit(0)).batch).toMatchObject({ landed: 2, graveyard: 3 });
});

test('a killed worker repeats no call, and a batch takes a budget, steering and a cancel', async () => {
  const { promise, resolve } = createDeferred();
  const buildLog = join(environment.dir, 'builds');
  const run = createBatch(environment, {
    settings: {
      size: 3,
      panel: ['judge'],
      finalize: `echo x >>${buildLog}; until [ -e ${buildLog}.go ]; do sleep 0.05; done`,
    },
    files: { 'queue.jsonl': formatJsonLines('a', 'b', 'dropped', 'c') },
    async agent({ role, task }) {
      if ((role === 'writer') !== (task === 'a')) await promise;
      return role === 'judge' ? { reply: { verdict: 'pass', score: 5, cost_usd: 1 } } : undefined;
    },
  });
  await run.runAndExpectExit(0, '--detach', '--budget', '2');
  await waitUntil(() => run.calls.length === 4);
  await expectExit(environment.runCli(['cancel', run.id, 'dropped']));
  await expectExit(environment.runCli(['steer', run.id, 'Be brief']));
  killProcess((await waitForServiceInfo(environment)).pid);
  resolve();
  const watchResult = run.watchAndExpectExit(3);
  await waitUntil(() => existsSync(buildLog));
  killProcess((await waitForServiceInfo(environment)).pid);
  writeFileSync(`${buildLog}.go`, '');
  expect(await watchResult).toMatchObject({ state: 'paused', cost_usd: 2, reason: expect.stringContaining('budget') });
  expect(readEvents(run, 'phase_finished')).toHaveLength(1);
  expect(readFileSync(buildLog, 'utf8')).toBe('x\n');

  expect((await run.resumeAndExpectExit(0, '--budget', '5')).batch).toMatchObject({ landed: 3, graveyard: 1 });
  expect(['a', 'b', 'c', 'dropped'].map((task) => run.getCalledRoles(task).join())).toEqual([
    ...Array(3).fill('writer,judge'),
    'writer',
  ]);
  expectToContainAll(getPrompts(run, 'writer', 'c')[0], 'Be brief');
  expect(run.readGraveyard()).toMatchObject([{ slug: 'dropped', stage: 'cancelled' }]);
  expect(run.readRecordFile('reports/final-report.md')).toMatch(/\| judge +\| 3 .*\$3\.00/);
  expect(run.readRecordFile('items.jsonl').match(/"slug":"\w+"/g)).toHaveLength(3);
});

test('the demo lands notes up to its target, refines one and discards one', async () => {
  const { exitCode, stdout, stderr } = await environment.runCli(['demo', 'batch', '--json'], {
    env: { TMPDIR: environment.dir },
  });
  expect(exitCode, stderr).toBe(0);
  expectToContainAll(
    stderr,
    'scripted',
    'quicksort did not pass the gate',
    'dijkstra goes to the refiner',
    '(cost: $0.00)',
  );
  expect(JSON.parse(stdout).batch).toMatchObject({ stop: 'target', count: 6, graveyard: 1 });
});
