// The demos' records, as a released version wrote them. Add directories; never change an existing one.

import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { decideNextEvent } from '../../src/engine/decide/decide.ts';
import { applyEvent, createState } from '../../src/engine/reducers/apply-event.ts';
import { MODELS } from '../../src/kinds/models.ts';
import { getHomePaths, getRunPaths } from '../../src/platform/home/paths.ts';
import { RunRecord } from '../../src/store/run-record.ts';

const getFixturePaths = (directory, id) =>
  getRunPaths(getHomePaths(fileURLToPath(new URL(`../fixtures/records/${directory}`, import.meta.url))), id);

test.each([
  ['format-1-loop', 'todos', ['slugify', 'slugify-docs']],
  ['format-1-batch', 'algorithm-notes', ['binary-search', 'bubble-sort', 'dijkstra', 'merge-sort', 'quicksort']],
  ['format-1-trials', 'faster-deduplication', ['trial-1']],
])('%s opens without loss, and replay from any event repeats no finished call', (directory, id, landed) => {
  const paths = getFixturePaths(directory, id);
  const record = new RunRecord(paths, MODELS);
  const { model } = record;
  const { ended, tasks } = record.state;
  expect(ended).toBe('completed');
  expect(
    Object.keys(tasks)
      .filter((task) => tasks[task].next === 'done')
      .sort(),
  ).toEqual(landed);

  const [created, ...events] = readFileSync(paths.events, 'utf8')
    .trim()
    .split('\n')
    .map((line) => record.schemas.event.parse(JSON.parse(line)));
  const state = createState(model, created);
  const pendingCalls = new Set(events.flatMap(({ step }) => (step?.agent ? `${step.key} ${step.agent.role}` : [])));
  for (const event of events) {
    const { step } = decideNextEvent(model, state, event.at).event ?? {};
    if (step?.agent) expect(pendingCalls).toContain(`${step.key} ${step.agent.role}`);
    if (event.step?.agent) pendingCalls.delete(`${event.step.key} ${event.step.agent.role}`);
    applyEvent(model, state, event);
  }
});
