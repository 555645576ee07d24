import type { AdapterFixture } from '../adapter-fixture.ts';
import { opencode } from './opencode.ts';

/** OpenCode reports a cost over ACP only for a model whose context size it knows. */
const CONFIG = { provider: { mock: { models: { 'gpt-5.4': { limit: { context: 400_000, output: 32_000 } } } } } };

export const acp: AdapterFixture = {
  ...opencode,
  title: '`acp` (OpenCode)',
  spec: {
    ...opencode.spec,
    agent: 'acp',
    command: ['opencode', 'acp'],
    env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(CONFIG) },
  },
  billing: 'as the program reports',
  limitations: {
    tokens: 'no: incomplete over ACP',
    stoppedUsage: 'no: counted once it is resumed',
    unsandboxedJudgeCommands: 'no: it has no shell',
    missingLogin: 'no: `--live` does',
  },
};
