import { tmpdir } from 'node:os';
import { describe, expect, test } from 'vitest';
import { findDependencyFormat } from '../../../src/runtime/steps/dependency-conflicts/formats.ts';
import { EntryConflict } from '../../../src/runtime/steps/dependency-conflicts/merge-entries.ts';

const clone = { dir: tmpdir(), env: { PATH: process.env.PATH } };

/** Merges the texts that `format` makes of the base, ours and theirs. */
async function mergeVersions(path, format, ...values) {
  const [base, ours, theirs] = values.map(format);
  return findDependencyFormat(path).merge({ base, ours, theirs }, clone);
}

const formatJson = (value) => `${JSON.stringify(value, null, '\t')}\n`;
const formatLines = (format) => (entries) => entries.map(([name, version]) => `${format(name, version)}\n`).join('');
const formatJsonLines = (entries) => entries.map(([name, version]) => `    "${name}": "${version}"`).join(',\n');

describe.each([
  ['package.json', (entries) => formatJson({ dependencies: Object.fromEntries(entries) })],
  ['composer.json', (entries) => `{\n  "keywords": ["a"],\n  "require": {\n${formatJsonLines(entries)}\n  }\n}\n`],
  ['crates/a/Cargo.toml', formatLines((name, version) => `${name} = { version = "${version}" }`)],
  ['pyproject.toml', formatLines((name, version) => `    "${name}>=${version}",`)],
  ['go.mod', formatLines((name, version) => `\texample.com/${name} v${version}.0.0`)],
  ['Gemfile', formatLines((name, version) => `gem "${name}", "~> ${version}"`)],
  ['requirements.txt', formatLines((name, version) => `${name}==${version}\r`)],
])('the merge of %s', (path, format) => {
  const toEntries = (text) => text.split(' ').map((entry) => entry.split('@'));
  const merge = (...texts) => mergeVersions(path, format, ...texts.map(toEntries));

  test('keeps the dependency that each side added, in order', async () =>
    expect(await merge('a@1', 'a@1 c@1', 'a@1 b@1')).toBe(format(toEntries('a@1 b@1 c@1'))));

  test('applies an upgrade next to a removal', async () =>
    expect(await merge('a@1 b@1 c@1', 'a@2 b@1 c@1', 'a@1 c@1')).toBe(format(toEntries('a@2 c@1'))));

  test('refuses two versions of one dependency', () =>
    expect(merge('a@1', 'a@1 b@1', 'a@1 b@2')).rejects.toThrow(EntryConflict));

  test('refuses the upgrade of a dependency that the other side removed', () =>
    expect(merge('a@1 b@1', 'a@1 b@2', 'a@1')).rejects.toThrow(EntryConflict));
});

describe('the merge of a manifest', () => {
  test('refuses lines that are not entries', () =>
    expect(mergeVersions('Cargo.toml', String, '', '[features]\n', '[lints]\n')).rejects.toThrow(EntryConflict));

  const mergePackages = (...values) => mergeVersions('package.json', formatJson, ...values);
  const [unordered, ordered] = [
    { default: 'a.js', types: 'a.d.ts' },
    { types: 'a.d.ts', default: 'a.js' },
  ];

  test("keeps one side's reordering of an object that the other did not change", async () =>
    expect(
      await mergePackages({ exports: unordered }, { exports: unordered, type: 'module' }, { exports: ordered }),
    ).toBe(formatJson({ exports: ordered, type: 'module' })));

  test('refuses the reordering of an object that the other side changed', () =>
    expect(mergePackages({ a: 1, b: 1 }, { a: 2, b: 1 }, { b: 1, a: 1 })).rejects.toThrow(EntryConflict));

  test('keeps the subpath export that each side added', async () =>
    expect(await mergePackages({}, { exports: { './b': ordered } }, { exports: { './a': ordered } })).toBe(
      formatJson({ exports: { './a': ordered, './b': ordered } }),
    ));

  test.each([
    ['standard', formatJson],
    ['other', (value) => formatJson(value).replace(':', ':  ')],
  ])('refuses to order the export conditions that both sides added, in %s formatting', (_name, format) => {
    const values = [{}, { import: 'a.mjs' }, { default: 'a.js' }].map((added) => ({
      exports: { '.': { require: 'a.cjs', ...added } },
    }));
    return expect(mergeVersions('package.json', format, ...values)).rejects.toThrow(EntryConflict);
  });
});

describe('the merge of the statements of go.mod', () => {
  const formatModule = (statements) => `module app\n\ngo 1.21\n${statements && `\n${statements}\n`}`;
  const merge = (...statements) => mergeVersions('go.mod', formatModule, ...statements);
  const formatBlock = (...lines) => `require (\n${lines.map((line) => `\t${line}\n`).join('')})`;
  const indirect = 'require d v1.0.0 // indirect';

  test('combines the first requirement of each side', async () =>
    expect(await merge('', 'require b v1.0.0', `require a v1.0.0\n\n${indirect}`)).toBe(
      formatModule(`${formatBlock('a v1.0.0', 'b v1.0.0')}\n\n${indirect}`),
    ));

  test('combines the blocks that both sides made of one line, and keeps the other directives', async () => {
    const replace = '\n\nreplace a => ../a';
    const [ours, theirs] = [formatBlock('a v1.0.0', 'c v1.0.0'), formatBlock('a v1.1.0', 'b v1.0.0')];
    expect(await merge(`require a v1.0.0${replace}`, ours + replace, theirs + replace)).toBe(
      formatModule(formatBlock('a v1.1.0', 'b v1.0.0', 'c v1.0.0') + replace),
    );
  });

  test.each([
    ['a comment', formatBlock('// Pinned.', 'b v1.0.0')],
    ['another version', formatBlock('a v1.1.0', 'b v1.0.0')],
  ])('refuses to drop %s', (_name, theirs) =>
    expect(merge('', 'require a v1.0.0', theirs)).rejects.toThrow(EntryConflict),
  );
});

describe('the merge of a lock file', () => {
  test('takes the whole entry of the higher version, where both sides locked one package', async () => {
    const formatLock = (packages) => formatJson({ lockfileVersion: 3, packages });
    const [lower, higher] = [{ version: '1.9.0', dependencies: { b: '1' } }, { version: '1.10.0' }];
    expect(await mergeVersions('package-lock.json', formatLock, {}, { a: lower }, { a: higher })).toBe(
      formatLock({ a: higher }),
    );
  });

  test("keeps each side's additions and upgrades", async () => {
    const formatPackage = (entry) => `[[package]]\nname = "${entry[0]}"\nversion = "${entry[1]}"\n\n`;
    const formatLock = (entries) => `version = 4\n\n${entries.split(' ').map(formatPackage).join('')}`;
    expect(await mergeVersions('Cargo.lock', formatLock, 'a1 d1', 'a2 c1 d1', 'a1 b1 d2')).toBe(
      formatLock('a2 b1 c1 d2'),
    );
  });
});
