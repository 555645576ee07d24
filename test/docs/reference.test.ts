import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { renderReferencePages } from '../../scripts/docs/pages.mjs';

describe('the generated reference', () => {
  test.each(Object.entries(renderReferencePages()))('%s matches the source', (file, expected) => {
    const committed = readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');
    expect(committed, `${file} is out of date: run \`npm run docs\``).toBe(expected);
  });
});
