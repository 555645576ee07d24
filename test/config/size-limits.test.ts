import { describe, expect, test } from 'vitest';
import { parseLayer } from '../../src/config/config-file.ts';
import { parseControlFile } from '../../src/config/control-file.ts';
import { readKindFile } from '../../src/config/kind-file.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { readPlanFile } from '../../src/kinds/campaign/config/plan-file.ts';
import { parsePlan } from '../../src/kinds/campaign/model/parse-plan.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { readTodosFile } from '../../src/kinds/loop/config/todos-file.ts';
import { captureInputError, createTempFile } from './files.ts';

const context = { author: 'user', repos: ['app'] };
const readPlan = (text) => readPlanFile(createTempFile('plan.yaml', text), context);
const parseText = (text) => parseYaml({ name: 'file', text });
const repeatLines = (count, format) => Array.from({ length: count }, (_, index) => `${format(index)}\n`).join('');

const LONG_TEXT = 'x'.repeat(200_000);
const ONE_TASK = 'tasks: [{ id: A, title: a }]\n';
const createAliasedPlan = (count) =>
  `tasks:\n- { id: A, title: a, goal: &goal ${LONG_TEXT} }\n${repeatLines(count, (i) => `- { id: T${i}, title: t, goal: *goal }`)}`;

describe('the size limit applies with aliases expanded', () => {
  const aliased = `verify:\n- &command ${LONG_TEXT}\n${repeatLines(50, () => '- *command')}`;

  test.each([
    ['a plan', () => readPlan(createAliasedPlan(5000)), 32],
    ['a configuration', () => parseLayer(KINDS, { name: 'codearmy.yaml', text: aliased }, '/'), 1],
    ['a batch or trials file', () => readKindFile(createTempFile('batch.yaml', aliased), KINDS, {}), 1],
    ['a todos file', () => readTodosFile(createTempFile('todos.yaml', aliased)), 4],
    ['front matter', () => parseControlFile(`---\n${aliased}---\n`), 1],
    ['nested aliases', () => parseText(`- &a0 []\n${repeatLines(60, (i) => `- &a${i + 1} [*a${i}, *a${i}]`)}`), 1],
  ])('in %s', (_, read, megabytes) => {
    expect(captureInputError(read)).toContain(`larger than the limit of ${megabytes} MB with its aliases expanded`);
  });

  test('in a plan that was assembled from several files', () => {
    const tasks = Array.from({ length: 200 }, (_, index) => ({ id: `T${index}`, title: 't', goal: LONG_TEXT }));
    expect(parsePlan({ tasks }, context).errors[0].message).toContain('limit of 32 MB');
  });

  test('and accepts a plan below it', () => {
    expect(readPlan(createAliasedPlan(20)).phases[0].tasks[20].goal).toBe(LONG_TEXT);
  });
});

test('deep nesting is refused in JSON, through aliases, and in a reply', () => {
  const json = '['.repeat(20_000) + ']'.repeat(20_000);
  const aliases = `- &a0 []\n${repeatLines(200, (i) => `- &a${i + 1} [*a${i}]`)}`;
  for (const text of [json, aliases]) expect(captureInputError(() => parseText(text))).toContain('100 levels deep');
  expect(parsePlan(JSON.parse(json), { ...context, author: 'planner' }).errors[0].message).toContain('100 levels');
});

test('explicit keys and earlier sources take precedence over merged keys', () => {
  const text = '- &a { x: a, y: a }\n- &b { y: b, z: b }\n- { x: own, <<: [*a, *b], "<<": quoted }';
  expect(parseText(text)[2]).toEqual({ x: 'own', y: 'a', z: 'b', '<<': 'quoted' });
});

describe('a large input below the limit', () => {
  test('is read with all its keys and aliases', () => {
    const glossary = `glossary:\n${repeatLines(20_000, (i) => `  a${i}: &a${i} text\n  b${i}: *a${i}`)}`;
    expect(readPlan(ONE_TASK + glossary).glossary).toHaveLength(40_000);
  });

  test('lists only the first 30 of its errors', () => {
    const text = repeatLines(5000, (i) => `key${i}: value`);
    expect(captureInputError(() => parseLayer(KINDS, { name: 'codearmy.yaml', text }, '/')).split('\n')).toHaveLength(
      31,
    );
  });
});
