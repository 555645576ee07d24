import { describe, expect, test } from 'vitest';
import { getKind } from '../../../src/kinds/index.ts';
import { createLogEntries } from '../../../src/runtime/reports/event-log-entries.ts';
import { createScriptedRun } from './scripted-run.ts';

/** Runs a campaign in which each step kind gets its `outcomes` in order, and then succeeds. Returns the whole log. */
async function collectLog(outcomes = {}) {
  const scriptStep = ({ kind }) => (outcomes[kind]?.length ? { outcome: outcomes[kind].shift() } : undefined);
  const run = createScriptedRun({ script: scriptStep });
  const lines: string[] = [];
  run.listener = (event) => {
    lines.push(...createLogEntries(run.record, getKind(run.record.spec), event).map(({ text }) => text));
  };
  await run.play();
  return lines.join('\n');
}

describe('createLogEntries', () => {
  test('describes steps without their stored names', async () => {
    const log = await collectLog();
    expect(log).toMatch(/Baseline checks passed.*final checks: done.*acceptance review \(claude\): approve/s);
    expect(log).not.toMatch(/\b(adopt|recheck|follow|publish|clean.up)\b/);
  });

  test('does not report a merge with a conflict as done', async () => {
    const returned = [{ task: 'T001', base: 'b'.repeat(40), commit: 'c'.repeat(40), why: 'conflict', note: 'a.txt' }];
    const log = await collectLog({ merge: [{ result: 'done', returned }] });
    expect(log).toMatch(/merge T001: 0 landed, 1 returned.*\nT001 is returned after a merge conflict: a\.txt/);
  });

  test('describes a merge of the base without its generated task id', async () => {
    const log = await collectLog({ follow: [{ result: 'done', commit: 'd'.repeat(40) }] });
    expect(log).toMatch(/^base merge started$.*^base merge landed as/ms);
    expect(log).not.toContain('_base');
  });
});
