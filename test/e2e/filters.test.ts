import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import which from 'which';
import { HAS_SANDBOX } from '../support/sandbox.ts';
import { createSharedServiceEnvironment, createTask, type TestEnvironment } from './support/environment.ts';
import { waitUntil } from './support/faults.ts';
import { getPrompts, runAndExpectExit, sendControlAndExpectExit } from './support/outcome.ts';

const GIT_CRYPT = which.sync('git-crypt', { nothrow: !process.env.CI });

describe.runIf(GIT_CRYPT)('a git-crypt repository', () => {
  let environment: TestEnvironment;
  beforeAll(async () => {
    environment = await createSharedServiceEnvironment();
    symlinkSync(GIT_CRYPT, join(environment.env.PATH, 'git-crypt'));
  });
  afterAll(() => environment.close());

  function createProject() {
    const project = environment.createRepo();
    project.runGit('crypt', 'init');
    project.commit({
      '.gitattributes': 'secret/** filter=git-crypt diff=git-crypt\n',
      'secret/a.txt': 'old\n',
    });
    return project;
  }

  test.runIf(HAS_SANDBOX)('is plain text in the sandbox and for the reviewer, and lands encrypted', async () => {
    const project = createProject();
    const edit = `set -e; test -z "$(git status --porcelain)"; grep -qx old secret/a.txt
      echo new >>secret/a.txt; echo hunter2 >secret/b.txt; git diff | grep -qx +new`;
    const run = environment.createCampaign({
      project,
      tasks: [createTask('T1', { verify: 'grep -qx hunter2 secret/b.txt && git diff --exit-code' })],
      config: { sandbox: true },
      agent: ({ role }) => (role === 'executor' ? { sh: edit } : undefined),
    });
    await runAndExpectExit(0, run);
    expect(run.getCalledRoles('T1')).toEqual(['executor', 'reviewer']);
    expect(getPrompts(run, 'reviewer', 'T1')[0]).toContain('+hunter2');
    expect(run.readLandedFile('secret/b.txt')).toMatch(/^\0GITCRYPT\0/);
    expect((await run.runCommand('land')).exitCode).toBe(0);
    expect(project.runGit('grep', '-h', 'hunter2')).toBe('hunter2');
  });

  test('waits for approval of a file that leaves its encrypted path', async () => {
    const run = environment.createCampaign({
      project: createProject(),
      tasks: [createTask('T1')],
      config: { roles: { reviewer: false } },
      agent: ({ role }) => (role === 'executor' ? { sh: 'mv secret/a.txt a.txt' } : undefined),
    });
    const status = await runAndExpectExit(3, run);
    expect(status.weakened_tests).toMatchObject([{ kind: 'removed_filter', path: 'a.txt', landed: false }]);
    await sendControlAndExpectExit(0, run, 'approve', '--task', 'T1');
    expect(run.readLandedFile('a.txt')).toBe('old');
  });

  test('encrypts a file that was written while its rule landed', async () => {
    const run = environment.createCampaign({
      project: createProject(),
      tasks: [createTask('Rule'), createTask('File')],
      async agent({ role, task, attempt }) {
        if (role !== 'executor') return undefined;
        if (task === 'Rule') {
          await waitUntil(() => run.getCalledRoles('File').length > 0);
          return { sh: 'echo "*.key filter=git-crypt" >>.gitattributes' };
        }
        await waitUntil(() => run.readRecordFile('events.jsonl').includes('"landed":[{"task":"Rule"'));
        return { sh: attempt === 1 ? 'echo hunter2 >a.key; seq 30 >b.key' : 'grep -q hunter2 a.key' };
      },
    });
    await runAndExpectExit(0, run);
    for (const path of ['a.key', 'b.key']) expect(run.readLandedFile(path)).toMatch(/^\0GITCRYPT\0/);
    expect(run.project.runGit('cat-file', '--filters', '--path=secret/a', `${run.branch}:a.key`)).toBe('hunter2');
  });

  test('is refused when it is locked, by a dry run too', async () => {
    const project = createProject();
    project.runGit('crypt', 'lock');
    const run = environment.createCampaign({ project, tasks: [createTask('T1')] });
    for (const args of [['--dry-run'], []]) {
      const { exitCode, stderr } = await run.start(args);
      expect([exitCode, stderr]).toEqual([2, expect.stringContaining('git-crypt unlock')]);
    }
    expect(run.calls).toEqual([]);
  });

  test('stops the run when its key is removed, and resumes with the same work when it is restored', async () => {
    const project = createProject();
    const keys = join(project.path, '.git', 'git-crypt');
    const run = environment.createCampaign({
      project,
      tasks: [createTask('T1')],
      agent: ({ role }) => {
        if (role !== 'executor') return undefined;
        renameSync(keys, `${keys}.removed`);
        return { sh: 'echo hunter2 >secret/b.txt' };
      },
    });
    const { stderr } = await runAndExpectExit(3, run);
    expect(stderr).toContain('have you unlocked');
    renameSync(`${keys}.removed`, keys);
    await sendControlAndExpectExit(0, run, 'resume');
    expect(run.getCalledRoles('T1')).toEqual(['executor', 'reviewer']);
    expect(run.readLandedFile('secret/b.txt')).toMatch(/^\0GITCRYPT\0/);
  });
});
