// A scripted agent for every role. It acts only on its worktree and its prompt, and logs each call with its cause.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { computeRandom, createTasks, FINDING } from './workload.mjs';

const { BENCH_SEED: seed, BENCH_LOG: log, CODEARMY_ROLE: role, CODEARMY_TASK: id, CODEARMY_REPLY } = process.env;
const DRAFT_MARKER = '// draft\n';
const CONFLICT = /^<{7} .*?\n(.*?)^={7}\n.*?^>{7} .*?\n/gms;

const prompt = readFileSync(0, 'utf8');
const task = createTasks(seed).find((candidate) => candidate.id === id);
const modulePath = `features/${id}.js`;
const readText = (path) => readFileSync(path, 'utf8');
const isDraft = () => existsSync(modulePath) && readText(modulePath).startsWith(DRAFT_MARKER);

/** Keeps the landed side of each conflict in `path`, and returns whether there was one. */
function dropOwnSide(path) {
  const text = readText(path);
  writeFileSync(path, text.replace(CONFLICT, '$1'));
  return text.search(CONFLICT) >= 0;
}

function ensureLine(path, line) {
  if (!readText(path).includes(line)) appendFileSync(path, line);
}

/** Does whatever the task still lacks, and returns the cause of the call. */
function editFiles() {
  const isFirstAttempt = !existsSync(modulePath);
  const isRework = isDraft() && prompt.includes(FINDING);
  const [hasSourceConflict, hasChangelogConflict, ...dependencyConflicts] = [
    'routes.js',
    'CHANGELOG.md',
    'package.json',
    'package-lock.json',
  ].map(dropOwnSide);
  const hasDependencyConflict = dependencyConflicts.includes(true);
  if (isFirstAttempt || isRework) {
    const functions = Array.from({ length: 60 }, (_, index) => `export const ${id}f${index} = (x) => x + ${index};\n`);
    mkdirSync('features', { recursive: true });
    writeFileSync(modulePath, (isFirstAttempt && task.needsRework ? DRAFT_MARKER : '') + functions.join(''));
  }
  if (task.addsRoute) ensureLine('routes.js', `import './${modulePath}';\n`);
  if (task.addsChangelogEntry) ensureLine('CHANGELOG.md', `- Add ${id}.\n`);
  if (task.addsDependency && (isFirstAttempt || hasDependencyConflict))
    execFileSync('npm', ['install', '--package-lock-only', '--no-audit', `./packages/lib-${id}`]);

  if (isFirstAttempt) return 'first attempt';
  if (isRework) return 'rework';
  if (hasSourceConflict) return 'source conflict';
  if (hasDependencyConflict) return 'dependency conflict';
  return hasChangelogConflict ? 'changelog conflict' : 'flaky check';
}

const isEditing = role === 'executor' || role === 'debugger';
const cause = isEditing ? editFiles() : task ? 'review' : 'acceptance';
appendFileSync(log, `${JSON.stringify({ cause, promptBytes: Buffer.byteLength(prompt) })}\n`);
// A first attempt takes 2 to 6 s, and any other call half of that.
await setTimeout((cause === 'first attempt' ? 2000 : 1000) * (1 + 2 * computeRandom(seed, cause, id)));
const verdict = isDraft() ? { verdict: 'rework', findings: [FINDING] } : { verdict: 'approve' };
writeFileSync(CODEARMY_REPLY, JSON.stringify(isEditing ? { status: 'done', summary: `Added ${id}` } : verdict));
