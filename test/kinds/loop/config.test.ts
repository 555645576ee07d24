import { expect, test } from 'vitest';
import { loadSettings } from '../../../src/config/config.ts';
import { useInstalledAgents } from '../../../src/config/substitute-agents.ts';
import { KINDS } from '../../../src/kinds/index.ts';
import { createFlagLayer, LOOP_ROLE_INHERITANCE, resolveLoopRoles } from '../../../src/kinds/loop/config/settings.ts';

function resolveAgents(flags, text = '', installed = { claude: true, codex: true }) {
  const settings = loadSettings({
    kinds: KINDS,
    homeFile: '/nowhere/config.yaml',
    projectFile: { path: 'codearmy.yaml', text, required: true },
    flags: {},
    objective: 'Work',
    roleInheritance: LOOP_ROLE_INHERITANCE,
    layers: [createFlagLayer(flags)],
  });
  const { roles } = useInstalledAgents(resolveLoopRoles(settings, flags), installed).config;
  return Object.values(roles).map(([{ agent, model }]) => `${agent} ${model}`);
}

const CLAUDE_IMPLEMENTS = 'roles: { executor: { agent: claude, model: opus } }';

test.each([
  [{}, '', ['codex undefined', 'codex undefined']],
  [{ model: 'o9' }, '', ['codex o9', 'codex o9']],
  [{ agent: 'claude', model: 'opus' }, '', ['claude opus', 'claude opus']],
  [{}, CLAUDE_IMPLEMENTS, ['claude opus', 'codex undefined']],
  [{ model: 'sonnet' }, CLAUDE_IMPLEMENTS, ['claude sonnet', 'codex undefined']],
  [{ agent: 'codex' }, CLAUDE_IMPLEMENTS, ['codex undefined', 'codex undefined']],
])("a loop's agents with %o over %j", (flags, config, expectedAgents) =>
  expect(resolveAgents(flags, config)).toEqual(expectedAgents),
);

test('Claude Code substitutes for a missing Codex, but is not given a model that was meant for Codex', () => {
  const installed = { claude: true, codex: false };
  expect(resolveAgents({}, '', installed)).toEqual(['claude claude-sonnet-4-6', 'claude opus[1m]']);
  expect(resolveAgents({ model: 'o9' }, '', installed)).toEqual(['codex o9', 'codex o9']);
});

test('Gemini CLI substitutes where neither Codex nor Claude Code is installed', () => {
  expect(resolveAgents({}, '', { gemini: true })).toEqual(['gemini undefined', 'gemini undefined']);
});
