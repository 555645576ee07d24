import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { stopService } from '../../src/app/service-control/lifecycle.ts';
import { getHomePaths } from '../../src/platform/home/paths.ts';

/** Provides the directory of `createSharedServiceEnvironment`, whose services outlive the test files. */
export default function setUp(project: TestProject) {
  const directory = mkdtempSync(join(tmpdir(), 'shared-'));
  project.provide('sharedServiceDirectory', directory);
  return async () => {
    await Promise.all(
      readdirSync(directory).map((name) => stopService(getHomePaths(join(directory, name, 'user/army')))),
    );
    rmSync(directory, { recursive: true, force: true, maxRetries: 10 });
  };
}
