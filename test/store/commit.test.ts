import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MODELS } from '../../src/kinds/models.ts';
import { commitRecord } from '../../src/store/commit.ts';
import { RunRecord } from '../../src/store/run-record.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';

test('a commit holds the pages and the unwritten events, and makes a pack only after many events', async () => {
  const { paths } = createScriptedRun({});
  const runGit = (...args) => execFileSync('git', args, { cwd: paths.record, encoding: 'utf8' });
  const listPacks = () => readdirSync(join(paths.record, '.git/objects/pack')).filter((name) => name.endsWith('.pack'));
  for (const [events, expectedPacks] of [
    [5, 0],
    [500, 1],
    [5, 1],
  ]) {
    const page = `${events} events, ${expectedPacks} packs\n`;
    writeFileSync(join(paths.record, 'page.md'), page);
    await commitRecord(new RunRecord(paths, MODELS), { message: 'Stop', pendingLines: 'more\n', eventCount: events });
    expect(runGit('show', 'HEAD:page.md')).toBe(page);
    expect(runGit('show', 'HEAD:events.jsonl')).toBe(`${readFileSync(paths.events, 'utf8')}more\n`);
    expect(listPacks()).toHaveLength(expectedPacks);
  }
  expect(runGit('fsck', '--no-dangling')).toBe('');
});
