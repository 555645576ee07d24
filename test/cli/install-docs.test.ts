import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const readProjectFile = (file) => readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');

// A glob would also match an earlier version's file, and npm would install that one.
test.each(['README.md', 'docs/quick-start.md', 'docs/guides/installation.md'])(
  '%s installs the packed file of this version',
  (page) => {
    const { version } = JSON.parse(readProjectFile('package.json'));
    expect(new Set(readProjectFile(page).match(/codearmy-\S+\.tgz/g))).toEqual(new Set([`codearmy-${version}.tgz`]));
  },
);
