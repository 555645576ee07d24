import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

type Files = Record<string, string | Buffer>;

export const readText = (...path: string[]) => readFileSync(join(...path), 'utf8');

/** Writes `files`, whose keys are paths relative to `directory`. A new file with a shebang is executable. */
export function writeFiles(directory: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content, { mode: String(content.slice(0, 2)) === '#!' ? 0o755 : 0o644 });
  }
}

/** Creates a directory with `files`, which is removed after the test. */
export function createTempDirectory(files: Files = {}, parent = tmpdir()): string {
  const directory = realpathSync(mkdtempSync(join(parent, 'codearmy-')));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  writeFiles(directory, files);
  return directory;
}
