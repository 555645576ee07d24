import { hash } from 'node:crypto';

const TASK_COUNT = 20;

/** How many tasks have each trait. A task may have several. Whether two of them conflict is left to the scheduler. */
const TRAIT_COUNTS = { needsRework: 5, addsRoute: 6, addsDependency: 4, addsChangelogEntry: 10, hasPrerequisite: 6 };

export const FLAKY_FAILURE_RATE = 0.1;
export const FINDING = 'The module is still marked as a draft';

/** A number in [0, 1) that depends only on `keys`. */
export const computeRandom = (...keys) => hash('sha256', keys.join(' '), 'buffer').readUInt32BE() / 2 ** 32;

export function createTasks(seed) {
  const tasks = Array.from({ length: TASK_COUNT }, (_, index) => ({ id: `t${index + 1}`, index }));
  for (const [trait, count] of Object.entries(TRAIT_COUNTS)) {
    const candidates = tasks.slice(trait === 'hasPrerequisite' ? 1 : 0);
    candidates.sort((a, b) => computeRandom(seed, trait, a.id) - computeRandom(seed, trait, b.id));
    for (const task of candidates.slice(0, count)) task[trait] = true;
  }
  return tasks;
}

export const toPlanTask = (seed, { id, index, addsRoute, addsDependency, addsChangelogEntry, hasPrerequisite }) => ({
  id,
  title: `Add the feature ${id}`,
  acceptance: [`features/${id}.js exports its functions`],
  depends_on: hasPrerequisite ? [`t${1 + Math.floor(computeRandom(seed, 'prerequisite', id) * index)}`] : [],
  files: [
    `features/${id}.js`,
    ...(addsRoute ? ['routes.js'] : []),
    ...(addsDependency ? ['package.json', 'package-lock.json'] : []),
    ...(addsChangelogEntry ? ['CHANGELOG.md'] : []),
  ],
});

/** Dependencies are directories of the repository, so npm needs no registry. */
export const createRepositoryFiles = (tasks) => ({
  '.gitattributes': 'CHANGELOG.md merge=union\n',
  'CHANGELOG.md': '# Unreleased\n',
  'routes.js': "import './src/d0/f0.js';\n",
  'package.json': `${JSON.stringify({ name: 'app' }, null, 2)}\n`,
  'package-lock.json': `${JSON.stringify({ name: 'app', lockfileVersion: 3, packages: { '': { name: 'app' } } }, null, 2)}\n`,
  ...Object.fromEntries(
    tasks
      .filter(({ addsDependency }) => addsDependency)
      .map(({ id }) => [`packages/lib-${id}/package.json`, JSON.stringify({ name: `lib-${id}`, version: '1.0.0' })]),
  ),
});
