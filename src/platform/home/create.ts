import { chmodSync, mkdirSync } from 'node:fs';
import type { HomePaths } from './paths.ts';

/** Creates the directories of `home` with mode 0700, and applies that mode to existing ones. */
export function createHome(home: HomePaths): void {
  for (const dir of [home.root, home.runtime, home.secrets, home.service, home.inbox]) {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    chmodSync(dir, 0o700);
  }
}
