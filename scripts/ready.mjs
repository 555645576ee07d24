// Lets `npm start` and `npm test` work in a fresh clone: installs and builds whatever is missing or out of date.
import { execFileSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const getModifiedTime = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Stdout is kept for the program's own results.
const runProgram = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

if (getModifiedTime('package-lock.json') > getModifiedTime('node_modules/.package-lock.json'))
  runProgram('npm', 'ci', '--include=dev');

const sources = ['src', 'web'].flatMap((directory) =>
  readdirSync(directory, { recursive: true }).map((file) => `${directory}/${file}`),
);
const builtAt = getModifiedTime('dist/workflows.js');
if ([...sources, 'package.json', 'scripts/build.mjs'].some((file) => getModifiedTime(file) > builtAt)) {
  runProgram(process.execPath, 'scripts/build.mjs');
}
