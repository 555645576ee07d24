import * as fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { markAgentStart, prepareWorktree } from '../../../../src/platform/git/workspace.ts';
import { MAX_FILE_BYTES } from '../../../../src/runtime/steps/inspection/artefacts.ts';
import { findCiDefinitions } from '../../../../src/runtime/steps/inspection/ci-definition.ts';
import { createEditFilter } from '../../../../src/runtime/steps/inspection/edit-filter.ts';
import { Scope } from '../../../../src/runtime/steps/inspection/scope.ts';
import { findCommittedSecrets } from '../../../../src/runtime/steps/inspection/secrets.ts';
import { maskText } from '../../../../src/store/secrets.ts';
import { createLocalProject } from '../../../platform/git/repos.ts';
import { readText, writeFiles } from '../../../support/files.ts';

const SECRET = 'dummy-S3cret-value';
const OVERSIZED_CONTENT = Buffer.alloc(MAX_FILE_BYTES + 1);

/** Snapshots `written` on top of `base` through the filter. `edit` may change the worktree further. */
async function saveEdits({ base = { 'a.txt': 'a\n' }, written = {}, files = [], edit = () => {} }) {
  const run = await createLocalProject(base);
  await prepareWorktree(run.clone, run.dir, run.base);
  await markAgentStart(run.dir);
  writeFiles(run.dir, written);
  edit(run.dir);
  const context = {
    dir: join(run.root, 'step'),
    secrets: { values: [SECRET], redact: (text) => maskText(text, [SECRET]) },
  };
  const { filter, omissions } = createEditFilter(context, [run.base], new Scope(files));
  const { changes } = await run.saveSnapshot('T1', { filter });
  const omitted = Object.fromEntries([...omissions].map(([path, { reason }]) => [path, reason]));
  return { ...run, omissions, omitted, committed: changes.map(({ path }) => path) };
}

describe('dependency directories and caches', () => {
  const written = {
    'node_modules/a/index.js': '',
    'web/src/__pycache__/a.pyc': '',
    'env/pyvenv.cfg': '',
    'env/bin/python': '',
    'target/CACHEDIR.TAG': '',
    'vendor/composer/installed.json': '',
    'web/vendor/own.js': '',
    'web/target/aim.js': '',
  };

  test('are left out, even under a broad scope, while source directories with their names are not', async () => {
    const { committed, omitted } = await saveEdits({ written, files: ['**', 'web/**'] });
    expect(committed).toEqual(['web/target/aim.js', 'web/vendor/own.js']);
    expect(Object.keys(omitted).sort()).toEqual([
      'env/',
      'node_modules/',
      'target/',
      'vendor/',
      'web/src/__pycache__/',
    ]);
  });

  test('land where the base tracks them or the task names them', async () => {
    const { committed } = await saveEdits({
      base: { 'node_modules/old.js': '', 'test/one/node_modules/old.js': '' },
      written: {
        'node_modules/a.js': '',
        'test/two/node_modules/a.js': '',
        'web/node_modules/a.js': '',
        '.venv/a': '',
      },
      files: ['.venv/**'],
    });
    expect(committed).toEqual(['.venv/a', 'node_modules/a.js', 'test/two/node_modules/a.js']);
  });
});

test('an oversized file is left out and kept, unless the task names it or the base has its like', async () => {
  const { committed, omitted, omissions } = await saveEdits({
    base: { 'models/a.bin': Buffer.alloc(MAX_FILE_BYTES + 2), 'app.log': '' },
    written: {
      'src/dump.sql': OVERSIZED_CONTENT,
      'app.log': OVERSIZED_CONTENT,
      'big.bin': OVERSIZED_CONTENT,
      'models/b.bin': OVERSIZED_CONTENT,
      'fixtures/a': OVERSIZED_CONTENT,
    },
    files: ['src/**', 'big.bin', 'fixtures'],
  });
  expect(committed).toEqual(['big.bin', 'fixtures/a', 'models/b.bin']);
  expect(omitted).toEqual({ 'app.log': 'oversized', 'src/dump.sql': 'oversized' });
  expect(fs.statSync(omissions.get('src/dump.sql').keptAt).size).toBe(OVERSIZED_CONTENT.length);
});

test('a link that leaves the worktree is left out, unless the task names it', async () => {
  const { committed, omitted } = await saveEdits({
    files: ['named'],
    edit(dir) {
      const links = {
        inside: 'a.txt',
        here: '.',
        up: '../x',
        absolute: join(dir, 'a.txt'),
        chained: 'here/..',
        named: '..',
      };
      for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, join(dir, name));
    },
  });
  expect(committed).toEqual(['here', 'inside', 'named']);
  expect(Object.keys(omitted)).toEqual(['absolute', 'chained', 'up']);
});

describe('a secret', () => {
  test('in a text file, a binary file, a name or a link enters no object, and a masked copy is kept', async () => {
    const { committed, omissions, runGitInClone } = await saveEdits({
      written: {
        'a.txt': `key = ${SECRET}\n`,
        'a.bin': Buffer.concat([Buffer.alloc(2 ** 18 - 5), Buffer.from(SECRET)]),
        [`${SECRET}/name`]: '',
        'clean.txt': '',
      },
      edit: (dir) => fs.symlinkSync(SECRET, join(dir, 'link')),
    });
    expect(committed).toEqual(['clean.txt']);
    expect([...omissions.keys()].sort()).toEqual(['********/name', 'a.bin', 'a.txt', 'link']);
    expect(readText(omissions.get('a.txt').keptAt)).toBe(`key = ${'*'.repeat(SECRET.length)}\n`);
    expect(runGitInClone('cat-file', '--batch', '--batch-all-objects')).not.toContain(SECRET);
  });

  test('that the repository holds already may be used again', async () => {
    const base = { '.env.example': `KEY=${SECRET}\n` };
    expect((await saveEdits({ base, written: { 'compose.yml': SECRET } })).committed).toEqual(['compose.yml']);
  });

  test('is found in a commit that no filter has seen', async () => {
    const { clone, base, commitWork } = await createLocalProject({ known: 'other-S3cret-value' });
    const files = { 'a.bin': `\0${SECRET}`, [SECRET]: '', again: 'other-S3cret-value', clean: '' };
    const { commit } = await commitWork('T1', files);
    const changes = Object.keys(files).map((path) => ({ status: 'added', path }));
    const secrets = [SECRET, 'other-S3cret-value'];
    expect(await findCommittedSecrets(clone, { bases: [base], commit, changes }, secrets)).toEqual(['a.bin', SECRET]);
  });
});

describe('ignored files', () => {
  const base = {
    '.gitignore': 'lib/\nbuild/\ndist/\nnode_modules/\n__pycache__/\n*.log\n',
    'pkg/package.json': '{}',
    'pkg/src/index.ts': '',
  };
  const output = {
    'web/dist/bundle.js': '',
    'web/node_modules/a/index.js': '',
    'web/lib/__pycache__/a.pyc': '',
    'web/lib/debug.log': '',
    'pkg/lib/index.js': '',
    'pkg/build/main.js': '',
  };

  test.each(['web/lib/api.js', 'web/lib/**', 'web/lib/', 'web/**/*.js', 'web'])(
    'in the scope %s are saved, without the output of tools',
    async (glob) => {
      const written = { ...output, 'web/lib/api.js': '' };
      const { committed, omitted } = await saveEdits({ base, written, files: [glob, 'pkg/**'] });
      expect([committed, omitted]).toEqual([['web/lib/api.js'], {}]);
    },
  );

  test('in a source directory that is named like an output directory are saved', async () => {
    const written = { 'tools/build/plan.py': '', 'test/fixtures/server.log': '' };
    const { committed } = await saveEdits({ base, written, files: ['tools/**', 'test/fixtures/**'] });
    expect(committed).toEqual(['test/fixtures/server.log', 'tools/build/plan.py']);
  });

  test('outside the scope are reported and kept, if they are source files', async () => {
    const { committed, omitted, omissions } = await saveEdits({
      base,
      written: { ...output, 'web/lib/api.js': 'api' },
    });
    expect([committed, omitted]).toEqual([[], { 'web/lib/api.js': 'ignored' }]);
    expect(readText(omissions.get('web/lib/api.js').keptAt)).toBe('api');
  });
});

test('the CI definition comprises local includes: nested, by wildcard, by variable and of child pipelines', async () => {
  const included = ['ci/a.yml', 'ci/nested.yaml', 'jobs/deep/b.yml', 'env/prod.yml', 'child.yml'];
  const others = ['compose.yml', 'templates/remote.yml', 'README.md'];
  const { clone, base } = await createLocalProject({
    ...Object.fromEntries([...included, ...others].map((path) => [path, 'variables: {A: b}\n'])),
    '.gitlab-ci.yml': `include:
  - local: /ci/a.yml
  - 'jobs/**.yml'
  - { local: 'env/$STAGE.yml' }
  - { project: group/other, file: templates/remote.yml }
build:
  script: [!reference [.setup, script], docker compose -f compose.yml up]
child:
  trigger: { include: child.yml }
`,
    'ci/a.yml': 'include: ci/nested.yaml\n',
    'custom/pipeline.yml': 'build:\n  script: make\n',
  });
  const expected = ['.gitlab-ci.yml', ...included, 'custom/pipeline.yml'];
  expect(await findCiDefinitions(clone, base, [...expected, ...others])).toEqual(expected);
});
