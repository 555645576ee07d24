import { defineConfig } from 'vitest/config';

// The tests that start no service or agent CLI, less the slow simulations and git scenarios.
export default defineConfig({
  test: {
    include: [
      'test/{agents,api,cli,config,docs,engine,integrations,kinds,lib,remote,runtime,store,workflows}/**/*.test.ts',
    ],
    exclude: [
      '**/*real-clis.test.ts',
      '**/noise.test.ts',
      '**/edit-filter.test.ts',
      'test/engine/rules.test.ts',
      'test/config/trust.test.ts',
      'test/kinds/trials/script.test.ts',
      'test/integrations/forge/contract.test.ts',
      'test/integrations/forge/github/**',
    ],
    maxWorkers: '100%',
    testTimeout: 60_000,
  },
});
