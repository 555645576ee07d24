import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InputError } from '../../../../lib/errors.ts';
import { formatBulletList, joinBlocks } from '../../../../lib/markdown.ts';
import {
  createObjectSchema,
  formatValidationIssue,
  trimmedStringSchema,
  type ValidationIssue,
} from '../../../../lib/schema-fields.ts';
import { lazyRequire } from '../../../../platform/lazy-require.ts';
import { freeTextListSchema, readPage } from './page.ts';
import { readSkillTask } from './skill-task.ts';
import { extractTitle, type UnvalidatedPlan } from './unvalidated-plan.ts';

type SkillTask = ReturnType<typeof readSkillTask> & { phase: string };

const SummaryFrontMatter = createObjectSchema(
  {
    title: trimmedStringSchema.optional(),
    objective: trimmedStringSchema.optional(),
    goal: freeTextListSchema,
    exit_gates: freeTextListSchema,
    artifacts: freeTextListSchema,
  },
  'ignore',
);

/** Reads the unfinished tasks of a campaign that the prompt-driven codearmy skill started. Writes nothing. */
export function readSkillDirectory(directory: string): UnvalidatedPlan {
  if (existsSync(join(directory, 'events.jsonl'))) {
    throw new InputError(`${directory}: is a run of this program; see it with: codearmy status ${basename(directory)}`);
  }
  const tasks = readSkillTasks(directory);
  const openTasks = tasks.filter(({ isFinished }) => !isFinished);
  if (openTasks.length === 0) {
    const cause =
      tasks.length > 0 ? 'every task is done' : 'holds no phases/*/tasks/*/task.md; name a campaign directory';
    throw new InputError(`${directory}: ${cause}`);
  }
  const { resolveId, resolveDependencies } = createIdResolver(tasks);
  const resolveRepo = createRepoResolver(openTasks);
  const grouped = new Map<string, SkillTask[]>(openTasks.map(({ phase }) => [phase, []]));
  for (const task of openTasks) grouped.get(task.phase)?.push(task);

  const buildPhases = (repos: string[]) =>
    [...grouped].map(([id, phaseTasks]) => {
      const { title, text, criteria } = readSummary(join(directory, 'phases', id, 'phase.md'));
      const planned = phaseTasks.map((task) => ({
        ...task.planned,
        id: resolveId(task),
        depends_on: resolveDependencies(task),
        repo: resolveRepo(task, repos),
      }));
      const exitGates = criteria.length > 0 && `Exit gates:\n${formatBulletList(criteria)}`;
      return { id, title: extractTitle(title), goal: joinBlocks(text, exitGates), tasks: planned };
    });
  const campaign = readSummary(join(directory, 'campaign.md'));
  // No architect reviews the last phase, so the acceptor applies its exit gates.
  const lastPhase = readSummary(join(directory, 'phases', openTasks.at(-1)?.phase ?? '', 'phase.md'));
  const tasksByPhase = [...grouped.values()];
  const formatError = ({ path, message }: ValidationIssue) => {
    const task = tasksByPhase[Number(path[1])]?.[Number(path[3])];
    return `${task?.file ?? directory}: ${formatValidationIssue({ path: task ? path.slice(4) : path, message })}`;
  };
  return {
    createDraft: (repos) => ({ phases: buildPhases(repos), acceptance: [...campaign.criteria, ...lastPhase.criteria] }),
    origin: { format: 'a campaign directory', orderRule: 'by phase and depends_on', notices: [] },
    brief: joinBlocks(campaign.title, campaign.text, readSummary(join(directory, 'glossary.md')).text),
    createError: (errors) => new InputError(errors.map(formatError).join('\n')),
  };
}

function readSkillTasks(directory: string): SkillTask[] {
  const { globSync }: typeof import('tinyglobby') = lazyRequire('tinyglobby');
  return globSync('phases/*/tasks/*/task.md', { cwd: directory, caseSensitiveMatch: false })
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((file) => ({ ...readSkillTask(join(directory, file)), phase: file.split('/')[1] ?? '' }));
}

function readSummary(file: string) {
  if (!existsSync(file)) return { title: '', text: '', criteria: [] };
  const { data, title, body } = readPage(file, SummaryFrontMatter);
  const criteria = [...data.exit_gates, ...data.artifacts.map((artifact) => `Delivers ${artifact}`)];
  return { title: data.title || title, text: joinBlocks(data.objective, ...data.goal, body), criteria };
}

/** Prefixes task ids with the phase if they are not unique, as when each phase restarts at T001. */
function createIdResolver(tasks: SkillTask[]) {
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const byQualifiedId = new Map(tasks.map((task) => [`${task.phase}/${task.id}`, task]));
  const resolveId = ({ phase, id }: SkillTask) => (byId.size < tasks.length ? `${phase}-${id}` : id);
  const resolveDependencies = ({ phase, dependencies }: SkillTask) =>
    dependencies.flatMap((id) => {
      const dependency = byQualifiedId.get(`${phase}/${id}`) ?? byQualifiedId.get(id) ?? byId.get(id);
      if (!dependency) return id;
      return dependency.isFinished ? [] : resolveId(dependency);
    });
  return { resolveId, resolveDependencies };
}

/** Ignores the repository name if the campaign and the run each have only one, because the names may differ. */
function createRepoResolver(tasks: SkillTask[]) {
  const named = new Set(tasks.flatMap((task) => task.repos));
  return (task: SkillTask, repos: string[]) => {
    if (task.repos.length > 1) {
      throw new InputError(
        `${task.file}: names ${task.repos.join(' and ')}, and a task changes one repository; split it`,
      );
    }
    return named.size > 1 || repos.length > 1 ? task.repos[0] : undefined;
  };
}
