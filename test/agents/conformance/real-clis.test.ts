import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { createCliFixture } from '../cli-fixture.ts';
import { ADAPTERS } from './adapters/index.ts';
import { SCENARIOS } from './scenarios.ts';

vi.mock('../../../src/agents/acp/bridge-file.ts', () => import('../acp/built-bridge.ts'));

for (const adapter of ADAPTERS) {
  for (const { title, run, capabilities } of SCENARIOS) {
    describe(`${adapter.spec.agent}: ${title}`, () => {
      let outcome: object;
      let cleanUp: () => Promise<void>;
      beforeAll(async () => {
        const fixture = await createCliFixture(adapter.spec, (cleanup) => {
          cleanUp = cleanup;
        });
        outcome = { ...fixture, ...(await run(fixture, adapter)) };
      });
      afterAll(() => cleanUp());

      for (const [key, { label, check }] of Object.entries(capabilities)) {
        const runCheck = async () => check(outcome, adapter);
        if (key in adapter.limitations) test(`lacks: ${label}`, () => expect(runCheck()).rejects.toThrow());
        else test(label, runCheck);
      }
    });
  }
}
