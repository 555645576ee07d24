import { mkdirSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { formatNewRunCommand, getAlternativeCommand } from '../../src/app/alternative-command.ts';
import { formatNextCommands } from '../../src/cli/view/run-summary.ts';
import { batchModel } from '../../src/kinds/batch/model/index.ts';
import { loopModel } from '../../src/kinds/loop/model/index.ts';
import { saveLanding } from '../../src/store/landings.ts';
import { createScriptedRun } from '../runtime/reports/scripted-run.ts';

test('the status of a cleaned run suggests no command that needs its clone', async () => {
  const { record, paths } = await createScriptedRun().play();
  mkdirSync(paths.runtime, { recursive: true });
  expect(formatNextCommands(record).join()).toContain('codearmy land cache');
  rmSync(paths.runtime, { recursive: true });
  expect(formatNextCommands(record)).toEqual([expect.stringMatching(/Next +codearmy logs cache$/)]);
});

describe('the command that a refusal suggests', () => {
  test('starts a new run from the result branch, or from the base once the result has landed', async () => {
    const { record, paths } = await createScriptedRun().play();
    expect(formatNewRunCommand(record)).toMatch(/--base codearmy\/cache$/);
    await saveLanding(paths, 'app', { tip: record.state.repos.app.tip, squashed: false });
    expect(formatNewRunCommand(record)).toMatch(/--base main$/);
  });

  test.for([
    [loopModel, 'followup', 'codearmy resume cache'],
    [batchModel, 'resume', 'codearmy batch cache --resume'],
  ])('resumes a failed run of a kind that can be resumed (%#)', async ([model, command, expected]) => {
    const { record, paths } = await createScriptedRun().play();
    mkdirSync(paths.runtime, { recursive: true });
    const state = { ...record.state, ended: 'failed' };
    expect(getAlternativeCommand({ model, state, spec: record.spec, paths }, { command })).toBe(expected);
  });
});
