import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { globSync } from 'tinyglobby';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { getSchemas } from '../../src/engine/schemas.ts';
import { MODELS } from '../../src/kinds/models.ts';
import { InboxMessage } from '../../src/store/inbox.ts';

const RECORDS_DIRECTORY = fileURLToPath(new URL('../fixtures/records', import.meta.url));

const getKindSchemas = (kind) => getSchemas(MODELS.find(({ name }) => name === kind));

function readFixtures(pattern) {
  const files = globSync(pattern, { cwd: RECORDS_DIRECTORY, absolute: true });
  const texts = files.map((file) => readFileSync(file, 'utf8').trim());
  return texts
    .flatMap((text) => (pattern.endsWith('.jsonl') ? text.split('\n') : text))
    .map((json) => JSON.parse(json));
}

describe.each([
  ['campaign', 'format-1'],
  ['loop', 'format-1-loop'],
  ['batch', 'format-1-batch'],
  ['trials', 'format-1-trials'],
])('a released %s record', (kind, directory) => {
  test.each([
    ['spec', 'run.json'],
    ['event', 'events.jsonl'],
  ])('loses no field to the %s schema', (schemaName, pattern) => {
    const values = readFixtures(`${directory}/*/${pattern}`);
    expect(values).not.toHaveLength(0);
    for (const value of values) expect(getKindSchemas(kind)[schemaName].parse(value)).toEqual(value);
  });

  test('loses no field of an outcome to the report schema', () => {
    const reports = readFixtures(`${directory}/*/events.jsonl`).flatMap(({ outcome }) => (outcome ? { outcome } : []));
    expect(reports.map((report) => getKindSchemas(kind).report.parse(report))).toEqual(reports);
  });
});

describe('the schemas of a new model', () => {
  const model = {
    name: 'audit',
    schemas: {
      step: { depth: z.number().optional() },
      stepKinds: { scan: { activity: 'scanFiles', label: 'file scan' } },
    },
  };
  const createEvent = (fields) => ({
    seq: 2,
    at: 0,
    type: 'step_started',
    step: { key: 'run.1.scan', kind: 'scan', repo: 'app', tips: {}, ...fields },
  });

  test('keep its step kinds and fields', () => {
    expect(getSchemas(model).event.parse(createEvent({ depth: 2 }))).toEqual(createEvent({ depth: 2 }));
  });

  test.each([
    ['a field of the wrong type', { depth: 'deep' }],
    ['a step kind of another model', { kind: 'draw' }],
  ])('reject %s', (_, fields) => {
    expect(getSchemas(model).event.safeParse(createEvent(fields)).success).toBe(false);
  });
});

test("an inbox message keeps a kind's fields of the control and of its policy", () => {
  const [{ policy }] = readFixtures('format-1-trials/*/events.jsonl');
  const contribution = { type: 'pitfall', text: 'The cache is cold' };
  const message = {
    run: 'r',
    control: { id: 'c', command: 'contribute', by: 'user', via: 'cli', policy, contribution },
  };
  expect(policy.trials).toBeDefined();
  expect(InboxMessage.parse(message)).toEqual(message);
});
