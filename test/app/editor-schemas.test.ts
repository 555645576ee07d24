import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { renderStarterConfig } from '../../src/config/starter-config.ts';

const readProjectFile = (file) => readFileSync(new URL(`../../${file}`, import.meta.url), 'utf8');
const ajv = new Ajv({ allowUnionTypes: true });
const matchesSchema = (name, text) =>
  ajv.validate(JSON.parse(readProjectFile(`schemas/${name}.schema.json`)), parse(text));
const extractExamples = (page) =>
  [...readProjectFile(`docs/guides/${page}.md`).matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);

test.each([
  [
    'config',
    [
      ...['agents', 'campaigns', 'jobs', 'gitlab', 'chat', 'multiple-hosts'].flatMap(extractExamples),
      renderStarterConfig({ setup: ['make'], verify: [] }),
      '$schema: here',
    ],
  ],
  ['plan', [...extractExamples('plans'), readProjectFile('examples/demo/plan.json')]],
  ['todos', [readProjectFile('examples/loop/todos.json')]],
  ['batch', [...extractExamples('batches'), readProjectFile('examples/batch/batch.yaml')]],
  ['trials', [...extractExamples('trials'), readProjectFile('examples/trials/trials.yaml')]],
  ['control', ['command: steer\nmessage: Hello\nnow: true']],
])('the examples match the %s schema', (name, examples) => {
  for (const text of examples) expect(matchesSchema(name, text), `${text}\n${ajv.errorsText()}`).toBe(true);
});

test.each([
  ['config', 'roles: { reviewer: { fallback: [{ modle: a }] } }'],
  ['config', 'language: fr'],
  ['config', 'parallel: many'],
  ['plan', 'tasks: [{ id: A }]'],
  ['plan', '- { id: A, title: a, kind: poem }'],
  ['control', 'message: Hello'],
  ['todos', 'todos: [{ name: a, requirement: b, type: poem }]'],
  ['batch', 'stages: [{ rolle: a }]'],
  ['trials', '{ objective: a, measur: b }'],
])('the %s schema rejects %s', (name, text) => {
  expect(matchesSchema(name, text)).toBe(false);
});

test.each([
  ['config', 'parallel', 4],
  ['batch', 'size', 20],
])('the %s schema gives editors the description and default of %s', (name, key, expected) => {
  const { properties } = JSON.parse(readProjectFile(`schemas/${name}.schema.json`));
  expect(properties[key]).toMatchObject({ description: expect.any(String), default: expected });
});
