import { existsSync, readdirSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { getRunPaths } from '../../src/platform/home/paths.ts';
import { writeFiles } from '../support/files.ts';
import { createPlannedTask } from './support/agents.ts';
import { createTask, createTestEnvironment } from './support/environment.ts';
import { expectExit, waitUntil } from './support/faults.ts';
import { APPROVE, createReworkAction, expectToContainAll, runAndExpectExit } from './support/outcome.ts';

const environment = await createTestEnvironment();
afterAll(environment.close);

const runGitInRecord = (run, ...args: string[]) => run.project.runGit('-C', run.paths.record, ...args);

test('a completed campaign leaves its whole record committed, and no worktree or secret', async () => {
  const plan = {
    glossary: [{ term: 'TTL', definition: 'How long an entry lives' }],
    phases: [
      { id: 'P01', title: 'Storage', tasks: [createPlannedTask('A'), createPlannedTask('B', { depends_on: ['A'] })] },
      { id: 'P02', title: 'Serving', tasks: [createPlannedTask('C')] },
    ],
  };
  const run = environment.createCampaign({
    config: { verify: ['echo "$API_TOKEN"'] },
    agent({ role, task, attempt, env }) {
      if (role === 'planner') return { reply: { ...plan, cost_usd: 1 } };
      if (role === 'reviewer' && task === 'A') return attempt === 1 ? createReworkAction('Name it better') : APPROVE;
      if (role !== 'executor') return;
      const reply = { status: 'done', summary: `Wrote it with ${env.API_TOKEN}`, cost_usd: 0.25 };
      return { sh: `echo ${attempt} > ${task}.txt; echo 1 > "$CODEARMY_RESULTS/notes.txt"`, reply };
    },
  });
  const status = await runAndExpectExit(0, run, ['--constraint', 'Stay small'], {
    env: { API_TOKEN: 'hunter2-hunter2-hunter2' },
  });
  expect(status).toMatchObject({ state: 'completed', cost_usd: 2, dir: run.paths.record });

  expect(runGitInRecord(run, 'status', '-s')).toBe('');
  expect(runGitInRecord(run, 'ls-files').split('\n')).toEqual(
    expect.arrayContaining([
      'README.md',
      'events.jsonl',
      'plans/reviews/PR001.md',
      'phases/P02/phase.md',
      'reports/live-report.md',
      'phases/P01/tasks/A/results/notes.txt',
      `repos/${run.project.path.split('/').at(-1)}.md`,
    ]),
  );
  expect(readdirSync(`${run.paths.record}/checkpoints`).length).toBeGreaterThanOrEqual(2);
  expectToContainAll(run.readRecordFile('campaign.md'), 'status: completed', 'Do the work', 'Stay small');
  expectToContainAll(run.readRecordFile('glossary.md'), 'How long an entry lives');
  expect(run.readRecordFile('plan.md')).toMatch(/```mermaid[\s\S]*-->/);
  expectToContainAll(run.readRecordFile('phases/P01/tasks/A/task.md'), 'status: done', status.tasks.A.commit);
  expectToContainAll(
    run.readRecordFile('phases/P01/tasks/A/progress.md'),
    'task_id: A',
    'status: done',
    '## Summary',
    'Wrote it',
  );
  expectToContainAll(run.readRecordFile('phases/P01/tasks/A/reviews/R001.md'), 'verdict: rework', 'Name it better');
  expectToContainAll(run.readRecordFile('phases/P01/tasks/A/reviews/R002.md'), 'verdict: approve');
  expectToContainAll(run.readRecordFile('reports/final-report.md'), 'cost_usd: 2', 'verified: true', 'C.txt');

  expect(runGitInRecord(run, 'log', '-p') + run.project.runGit('log', run.branch)).not.toContain('hunter2');
  expect([run.paths.worktrees, run.paths.shellEnv].filter(existsSync)).toEqual([]);
});

test('a Chinese objective gets a Chinese record, which is committed when the run stops for a person', async () => {
  writeFiles(environment.dir, { '目标.md': '给接口加上缓存\n' });
  const run = environment.createCampaign({
    tasks: [createTask('缓存', { title: '实现缓存' })],
    agent: () => ({ reply: { status: 'blocked', blocked: { reason: '没有权限', needs: '数据库账号' } } }),
  });
  await runAndExpectExit(3, run, ['--file', `${environment.dir}/目标.md`]);
  expect(run.calls[0].prompt).toContain('in Chinese');
  expect(runGitInRecord(run, 'status', '-s')).toBe('');
  expectToContainAll(run.readRecordFile('campaign.md'), 'status: needs_human', 'language: zh');
  expectToContainAll(
    run.readRecordFile('phases/P01/tasks/缓存/progress.md'),
    ...['status: blocked', '执行摘要', '变更清单', '验收自检', '阻塞信息', '错误信息', '没有权限', '数据库账号'],
  );
  const [checkpoint] = readdirSync(`${run.paths.record}/checkpoints`);
  expect(run.readRecordFile(`checkpoints/${checkpoint}`)).toContain(`codearmy answer ${run.id}`);
});

test('a start that is killed releases its id, and `clean` removes what it wrote', async () => {
  const run = environment.createCampaign({ tasks: [createTask('A')] });
  const paths = getRunPaths(environment.home, '给接口加上缓存');
  const args = ['run', '给接口加上缓存。', '--config', run.configFile, '--plan', `${environment.dir}/${run.id}.json`];
  const start = (extraArgs = [], options = {}) =>
    environment.runCli([...args, ...extraArgs], { cwd: run.project.path, ...options });
  writeFiles(environment.dir, {
    'slow/git': `#!/bin/sh\ncase "$*" in *" clone "*) sleep 60;; esac\nexec ${environment.env.PATH}/git "$@"`,
  });
  const killStart = async (signal, beforeKill = async () => {}) => {
    const startCommand = start([], {
      detached: true,
      env: { PATH: `${environment.dir}/slow:${environment.env.PATH}` },
    });
    await waitUntil(() => existsSync(paths.spec) && existsSync(paths.shellEnv));
    await beforeKill();
    process.kill(-startCommand.pid, signal);
    await startCommand;
  };

  await killStart('SIGKILL', async () => {
    expect(await expectExit(start(['--id', paths.id]), 2)).toContain('is taken');
    expect(await expectExit(environment.runCli(['clean']))).not.toContain(paths.id);
  });
  expect(await expectExit(environment.runCli(['clean']))).toContain(`${paths.id}: removed`);
  expect([paths.record, paths.runtime, paths.shellEnv].filter(existsSync)).toEqual([]);

  await killStart('SIGINT');
  expect(JSON.parse((await start(['--detach', '--json'])).stdout)).toMatchObject({ id: paths.id, verified: false });
  await expectExit(environment.runCli(['watch', '给接口']));
  expect(run.project.runGit('ls-tree', '--name-only', `codearmy/${paths.id}`)).toContain('A.txt');
  expect(readdirSync(paths.record)).not.toContain('.starting');
});
