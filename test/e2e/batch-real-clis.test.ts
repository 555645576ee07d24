import { delimiter, join } from 'node:path';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createSequenceScript, startMockModel } from '../support/mock-model.ts';
import { setUpRealClis } from '../support/real-clis.ts';
import { createBatch, formatJsonLines } from './support/batch.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { expectExit } from './support/faults.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

test('claude and codex each write and vote, and a rejected API key discards no item', async () => {
  const createDoneAction = (summary) => ({ reply: { status: 'done', summary } });
  const refineAction = {
    reply: { verdict: 'refine', score: 3.5, findings: [{ problem: 'Too thin', evidence: 'One line' }] },
  };
  let isExpired = true;
  const calls = [];
  const mock = await startMockModel((turn) => {
    const [, role] = /You are the (\w+) (?:of one item|on a panel)/.exec(turn.context);
    if (role === 'second' && isExpired)
      return { status: 401, error: { code: 'invalid_api_key', message: 'Incorrect API key provided' } };
    if (turn.results.length === 0) calls.push(`${role} ${turn.cli}`);
    if (role === 'writer')
      return createSequenceScript(
        { run: 'mkdir notes; echo thin >"$CODEARMY_OUTPUT"' },
        createDoneAction('Wrote'),
      )(turn);
    if (role === 'refiner')
      return createSequenceScript({ run: 'echo thick >"$CODEARMY_OUTPUT"' }, createDoneAction('Fixed'))(turn);
    return turn.context.includes('## Your last review') ? { reply: { verdict: 'pass', score: 5 } } : refineAction;
  });
  onTestFinished(mock.close);
  const { PATH, ...variables } = await setUpRealClis(join(environment.dir, 'user-with-clis'), mock.url);
  const env = { ...variables, PATH: [PATH.split(delimiter)[0], environment.env.PATH].join(delimiter) };
  const run = createBatch(environment, {
    settings: {
      panel: ['first', 'second'],
      sandbox: undefined,
      roles: { first: { agent: 'claude' }, refiner: { agent: 'codex' } },
    },
    files: { 'queue.jsonl': formatJsonLines('a') },
  });
  const startBatch = (...args) =>
    environment.runCli(['batch', join(run.dir, 'batch.yaml'), '--id', run.id, ...args], { cwd: run.project.path, env });

  expect(await expectExit(startBatch(), 3)).toContain('codex login');
  isExpired = false;
  await expectExit(startBatch('--resume'));
  const votes = ['first claude', 'second codex'];
  expect(calls).toEqual(['writer claude', ...votes, 'refiner codex', ...votes]);
  expect([run.readLandedFile('notes/a.md'), run.readGraveyard()]).toEqual(['thick', []]);
});
