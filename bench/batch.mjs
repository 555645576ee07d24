import assert from 'node:assert/strict';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { execa } from 'execa';
import { computeMedian, createBenchEnvironment, measureSeconds, roundValue } from './machine.mjs';

const SEGMENT_COUNT = 10;

const WRITER_SCRIPT = `echo "$CODEARMY_TASK" >>"$BENCH_LOG"; mkdir -p "\${CODEARMY_OUTPUT%/*}"; echo "$CODEARMY_TASK" >"$CODEARMY_OUTPUT"`;
const REVIEWER_SCRIPT = `echo '{"verdict":"pass","score":5}' >"$CODEARMY_REPLY"`;

/**
 * Runs one long queue, and returns the metrics of each tenth of it. The items rewrite the same few files, so that only
 * their count is measured; with `grow`, each adds a file. `panel` adds three reviewers and a forbidden term.
 */
export async function timeBatch({ items, size, grow, panel }) {
  const environment = createBenchEnvironment({ tasks: [] });
  const file = writeBatch(environment.dir, { items, size, grow, panel });
  const samples = [];
  let sampler;
  try {
    const { pid, address } = JSON.parse((await environment.cli('up', '--json')).stdout);
    const stateFile = join(environment.home, '.runtime/runs/bench/state.json');
    sampler = setInterval(async () => {
      const mb = Number((await execa({ reject: false })`ps -o rss= -p ${pid}`).stdout) / 1024;
      samples.push({ at: Date.now(), mb, state: statSync(stateFile, { throwIfNoEntry: false })?.size ?? 0 });
    }, 1000);
    const time = await measureSeconds(() => environment.cli('batch', file, '--id', 'bench'));

    const calledItems = readFileSync(environment.log, 'utf8').trim().split('\n');
    assert.equal(calledItems.length, items, 'agent calls');
    assert.equal(new Set(calledItems).size, items, 'items called');
    const rounds = readRoundTimes(environment.home);
    assert.equal(
      Number(environment.git('rev-list', '--count', 'main..codearmy/bench')),
      items + rounds.length,
      'commits',
    );
    const statusSeconds = await measureSeconds(() => environment.cli('status', 'bench'));
    const totals = {
      items,
      rounds: rounds.length,
      seconds: roundValue(time),
      'ms an item': roundValue((1000 * time) / items),
    };
    return {
      rows: summarizeSegments(rounds, samples, await listWorkflows(address)),
      totals: { ...totals, 'status s': roundValue(statusSeconds) },
    };
  } finally {
    clearInterval(sampler);
    await environment.close();
  }
}

function writeBatch(dir, { items, size, grow, panel }) {
  const getItemPath = (i) => (grow ? `d${Math.floor(i / 200)}/n${i}` : `n${i % size}`);
  const lines = Array.from({ length: items }, (_, i) =>
    JSON.stringify({ slug: `item-${i}`, title: `Item ${i}`, path: getItemPath(i) }),
  );
  writeFileSync(join(dir, 'queue.jsonl'), lines.join('\n'));
  const batch = {
    queues: [{ file: 'queue.jsonl', rewrite: !grow }],
    output: 'notes/{{path}}.md',
    size,
    min_queue: 0,
    stages: [{ role: 'writer', prompt: 'Write about {{title}}.' }],
    gate: { lines: { min: 1 }, forbidden: panel ? ['secret'] : [] },
    panel: panel ? ['first', 'second', 'third'] : [],
    finalize: 'echo round >>rounds.txt',
    parallel: 8,
    sandbox: false,
    setup: [],
    verify: [],
    roles: { writer: { command: ['sh', '-c', WRITER_SCRIPT] }, reviewer: { command: ['sh', '-c', REVIEWER_SCRIPT] } },
  };
  writeFileSync(join(dir, 'batch.yaml'), JSON.stringify(batch));
  return join(dir, 'batch.yaml');
}

function readRoundTimes(home) {
  const lines = readFileSync(join(home, 'bench/events.jsonl'), 'utf8').split('\n');
  const times = lines
    .filter((line) => /"type":"(created|phase_finished)"/.test(line))
    .map((line) => JSON.parse(line).at);
  return times.slice(1).map((end, i) => ({ start: times[i], end }));
}

/** A long run is a chain of workflows, each with a history of its own. */
async function listWorkflows(address) {
  const connection = await Connection.connect({ address });
  const workflows = [];
  for await (const { startTime, closeTime = new Date(), historyLength } of new Client({ connection }).workflow.list())
    workflows.push({ start: startTime.getTime(), end: closeTime.getTime(), historyLength });
  await connection.close();
  return workflows;
}

function summarizeSegments(rounds, samples, workflows) {
  const segmentSize = Math.ceil(rounds.length / SEGMENT_COUNT);
  const rows = {};
  for (let first = 0; first < rounds.length; first += segmentSize) {
    const segment = rounds.slice(first, first + segmentSize);
    const [{ start }, { end }] = [segment[0], segment.at(-1)];
    const segmentSamples = samples.filter(({ at }) => at >= start && at <= end);
    const histories = workflows.filter((workflow) => workflow.start <= end && workflow.end >= start);
    rows[`rounds ${first + 1}-${first + segment.length}`] = {
      's a round': roundValue(computeMedian(segment.map((round) => round.end - round.start)) / 1000),
      'worker MB': Math.round(Math.max(0, ...segmentSamples.map(({ mb }) => mb))),
      'state KB': Math.round(Math.max(0, ...segmentSamples.map(({ state }) => state)) / 1024),
      'history events': Math.max(0, ...histories.map(({ historyLength }) => historyLength)),
    };
  }
  return rows;
}
