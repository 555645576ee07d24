import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { listOutputStreams } from '../../src/store/output-formatter.ts';
import { readOutputPage } from '../../src/store/output-page.ts';

const dir = mkdtempSync(join(tmpdir(), 'output-page-'));
afterAll(() => rmSync(dir, { recursive: true }));

function createStream(text, agentName = 'command') {
  writeFileSync(join(dir, 'stdout'), text);
  return listOutputStreams({ agent: { name: agentName } }, { dir }, (line) => line.replaceAll('SECRET', '***'))[0];
}

function readAllPages(stream) {
  const pages = [readOutputPage(stream, Infinity, true)];
  while (pages[0].start > 0) pages.unshift(readOutputPage(stream, pages[0].start, true));
  return pages.flatMap(({ entries }) => entries.map(({ text }) => text));
}

describe('plain output', () => {
  test('consecutive pages hold each line once', () => {
    const text = Array.from({ length: 1000 }, (_, index) => `行 ${index}`).join('\n');
    const pages = readAllPages(createStream(text));
    expect(pages.length).toBeGreaterThan(1);
    expect(pages.join('\n')).toBe(text);
  });

  test('a running step does not show its incomplete line', () => {
    const { entries } = readOutputPage(createStream('a SECRET\nSEC'), Infinity, false);
    expect(entries).toEqual([{ type: 'output', text: 'a ***' }]);
  });

  test('a line that is longer than a page is skipped', () => {
    expect(readAllPages(createStream(`first\n${'x'.repeat(3_000_000)}\nlast\n`))).toEqual(['first', 'last']);
  });
});

describe('a transcript', () => {
  const createMessage = (type, block) => ({ type, message: { id: 'm', model: 'model', content: [block] } });
  const createCall = (command) => createMessage('assistant', { type: 'tool_use', name: 'Bash', input: { command } });
  const createResult = (content) => createMessage('user', { type: 'tool_result', content });
  const readEntries = (agentName, events) =>
    readOutputPage(createStream(events.map((event) => JSON.stringify(event)).join('\n'), agentName), Infinity, true)
      .entries;

  test("keeps a message's lines, and pairs a tool call with its result", () => {
    const message = createMessage('assistant', { type: 'text', text: 'Plan:\n- test' });
    expect(readEntries('claude', [message, createCall('env'), createResult('KEY=SECRET')])).toEqual([
      { type: 'message', text: 'Plan:\n- test' },
      { type: 'tool', text: '$ env', detail: 'KEY=***' },
    ]);
  });

  test('does not guess which parallel call a result belongs to', () => {
    const entries = readEntries('claude', [createCall('a'), createCall('b'), createResult('B'), createResult('A')]);
    expect(entries).toEqual(['$ a', '$ b', '→ B', '→ A'].map((text) => ({ type: 'tool', text })));
  });

  test("pairs Codex's command with its output", () => {
    const item = { type: 'command_execution', command: 'ls', aggregated_output: 'a.txt\n', exit_code: 0 };
    const entries = readEntries('codex', [
      { type: 'item.started', item },
      { type: 'item.completed', item },
    ]);
    expect(entries).toEqual([{ type: 'tool', text: '$ ls', detail: 'a.txt' }]);
  });
});
