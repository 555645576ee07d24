import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../../src/agents/index.ts';
import { ADAPTERS } from './adapters/index.ts';
import { SCENARIOS } from './scenarios.ts';

const PAGE_FILE = fileURLToPath(new URL('../../../docs/reference/agent-capabilities.md', import.meta.url));
const CAPABILITIES = SCENARIOS.flatMap(({ capabilities }) => Object.entries(capabilities));

const formatRow = (cells) => `| ${cells.join(' | ')} |\n`;

describe('the conformance suite', () => {
  test('asserts exactly the documented table (`-u` rewrites it)', async () => {
    const rows = [
      formatRow(['Capability', ...ADAPTERS.map(({ title }) => title)]),
      `|${'---|'.repeat(ADAPTERS.length + 1)}\n`,
      ...CAPABILITIES.map(([key, { label }]) =>
        formatRow([label, ...ADAPTERS.map(({ limitations }) => limitations[key] ?? 'yes')]),
      ),
    ];
    const [before, after] = readFileSync(PAGE_FILE, 'utf8').split(/^\| Capability .*\n(?:\|.*\n)*/m);
    await expect([before, ...rows, after].join('')).toMatchFileSnapshot(PAGE_FILE);
  });

  test('has every adapter that starts a CLI', () => {
    expect([...ADAPTERS.map(({ spec }) => spec.agent), 'command'].sort()).toEqual(Object.keys(AGENTS).sort());
  });

  test('has a capability for each limitation', () => {
    const limitationKeys = ADAPTERS.flatMap(({ limitations }) => Object.keys(limitations));
    expect(CAPABILITIES.map(([key]) => key)).toEqual(expect.arrayContaining(limitationKeys));
  });
});
