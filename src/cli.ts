#!/usr/bin/env node
// Compilation is most of a quick command's run time. This saves V8's code cache for the next call, as
// `module.enableCompileCache` does from Node 22 on.
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Script } from 'node:vm';

const mainFile = join(__dirname, 'main.js');
const command = /^[a-z]{1,10}$/.exec(process.argv[2] ?? '')?.[0] ?? 'help';
const cacheFile = join(__dirname, 'compiled', `${command}-${process.version}`);

// V8 checks only the length of the source.
const isFresh = (statSync(cacheFile, { throwIfNoEntry: false })?.mtimeMs ?? 0) > statSync(mainFile).ctimeMs;
const cachedData = isFresh ? readFileSync(cacheFile) : undefined;
const script = new Script(`(function (require, __filename) {${readFileSync(mainFile, 'utf8')}\n})`, {
  filename: mainFile,
  cachedData,
});
if (!cachedData || script.cachedDataRejected) process.once('exit', saveCodeCache);
script.runInThisContext()(require, mainFile);

/** At exit, when the functions that this command uses have been compiled. */
function saveCodeCache(exitCode: number): void {
  if (exitCode === 2) return;
  try {
    mkdirSync(dirname(cacheFile), { recursive: true });
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData(), { flush: true });
    renameSync(`${cacheFile}.${process.pid}`, cacheFile);
  } catch {
    // A read-only installation runs without the cache.
  }
}
