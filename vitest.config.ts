import { defaultExclude, defineConfig } from 'vitest/config';
import { CHROMIUM_PATH } from './test/support/chromium.mjs';
import { HAS_CLUSTER } from './test/support/cluster-programs.ts';
import { HAS_BUBBLEWRAP, IS_MACOS } from './test/support/sandbox.ts';
import { SlowFirstSequencer } from './test/support/sequencer.ts';

const REQUIREMENTS = [
  {
    isMet: HAS_BUBBLEWRAP,
    reason: IS_MACOS ? 'macOS has no bubblewrap' : 'bubblewrap does not work here',
    files: ['test/platform/sandbox/index.test.ts', 'test/e2e/safety.test.ts'],
  },
  {
    isMet: HAS_BUBBLEWRAP,
    reason: IS_MACOS ? "On macOS the agent CLIs would use this machine's keychain" : 'The agent CLIs need bubblewrap',
    files: ['test/**/*real-clis.test.ts', 'test/e2e/providers.test.ts'],
  },
  {
    isMet: HAS_CLUSTER,
    reason: 'Slurm needs Linux, root, slurm-wlm, munge and openssh-server',
    files: ['test/e2e/*slurm.test.ts'],
  },
  { isMet: CHROMIUM_PATH !== undefined, reason: 'Chromium is not installed', files: ['test/e2e/dashboard.test.ts'] },
];

const unmet = REQUIREMENTS.filter(({ isMet }) => !isMet);
for (const { reason, files } of unmet) console.warn(`${reason}, so these are skipped: ${files.join(', ')}`);

/** These mock a module, depend on a process's own state, or leave some: Temporal's runtime, the logger, forge clients. */
const ISOLATED_FILES = [
  'test/{app/service-control,integrations/forge,platform/temporal,service,workflows}/**/*.test.ts',
  'test/agents/{acp/bridge,conformance/real-clis,transcripts}.test.ts',
];

const SKIPPED_FILES = [...defaultExclude, 'test/install', ...unmet.flatMap(({ files }) => files)];
const TIMEOUTS = { testTimeout: 120_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    // End-to-end tests spend much of their time waiting, so two cores serve three workers.
    maxWorkers: 3,
    sequence: { sequencer: SlowFirstSequencer },
    projects: [
      { test: { ...TIMEOUTS, name: 'isolated', include: ISOLATED_FILES, exclude: SKIPPED_FILES } },
      {
        test: {
          ...TIMEOUTS,
          name: 'shared',
          include: ['test/**/*.test.ts'],
          exclude: [...SKIPPED_FILES, ...ISOLATED_FILES],
          // Loading the modules takes a second or two, so a worker process runs one file after another.
          isolate: false,
          globalSetup: 'test/support/global-setup.ts',
          setupFiles: 'test/support/restore-globals.ts',
        },
      },
    ],
  },
});
