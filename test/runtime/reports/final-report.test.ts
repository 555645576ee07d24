import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { MODELS } from '../../../src/kinds/models.ts';
import { getHomePaths, getRunPaths } from '../../../src/platform/home/paths.ts';
import { createReportContext } from '../../../src/runtime/reports/context.ts';
import { renderFinalReport } from '../../../src/runtime/reports/pages/final-report.ts';
import { RunRecord } from '../../../src/store/run-record.ts';
import { createScriptedRun } from './scripted-run.ts';

async function listReviewRows(record) {
  const report = await renderFinalReport(createReportContext(record), []);
  return report.match(/(?<=^\| )[\w ]*review(?= \| \d)/gim);
}

test('the final report counts only the reviews that its kind of run has', async () => {
  const loopHome = getHomePaths(fileURLToPath(new URL('../../fixtures/records/format-1-loop', import.meta.url)));
  expect(await listReviewRows(new RunRecord(getRunPaths(loopHome, 'todos'), MODELS))).toEqual(['Review']);
  const campaign = await createScriptedRun().play();
  expect(await listReviewRows(campaign.record)).toEqual([
    'Plan review',
    'Review',
    'Milestone review',
    'Acceptance review',
  ]);
});
