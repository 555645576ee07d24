import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isPlanPageEdited, updatePlanPage } from '../../src/store/plan-page.ts';
import { createTempDirectory } from '../support/files.ts';

function createEditedPage() {
  const paths = { record: createTempDirectory({}), runtime: createTempDirectory({}) };
  const file = join(paths.record, 'plan.md');
  const generate = (text) =>
    updatePlanPage(
      paths,
      (names) => [text, ...names].join(' '),
      (page) => writeFileSync(file, page),
    );
  generate('first');
  writeFileSync(file, 'mine');
  return { paths, generate, readFile: (name) => readFileSync(join(paths.record, name), 'utf8') };
}

describe('an edit of plan.md', () => {
  test('stays in place while the generated text is the same', () => {
    const { paths, generate, readFile } = createEditedPage();
    generate('first');
    expect([isPlanPageEdited(paths), readFile('plan.md')]).toEqual([true, 'mine']);
  });

  test('is archived when the generated text changes, and the new page names the archive', () => {
    const { paths, generate, readFile } = createEditedPage();
    generate('second');
    const archiveName = readdirSync(paths.record).find((name) => name !== 'plan.md');
    expect([readFile(archiveName), readFile('plan.md')]).toEqual(['mine', `second ${archiveName}`]);
    expect(isPlanPageEdited(paths)).toBe(false);
  });
});
