import { rmSync } from 'node:fs';
import { basename, parse } from 'node:path';
import type { RunSpec } from '../../../engine/spec.ts';
import { writeJson } from '../../../platform/fs/json-file.ts';
import { getRunPaths } from '../../../platform/home/paths.ts';
import { isRunIdAvailable } from '../../../runtime/launch/claim.ts';
import type { LaunchContext, PreparedRun, RunLauncher } from '../../../runtime/launch/prepared-run.ts';
import { getResultBranch } from '../../../runtime/launch/run-id.ts';
import { buildRunSpec } from '../../../runtime/launch/run-spec.ts';
import type { Field } from '../../../runtime/reports/views.ts';
import {
  applyAccessFlags,
  createFlagLayer,
  LOOP_ROLE_INHERITANCE,
  readTrellisSettings,
  resolveLoopRoles,
} from '../config/settings.ts';
import { getTaskDirectoryPaths } from '../config/task-directory.ts';
import { createLoopPlan, getTodoBranch, getTodoTitle } from '../model/plan.ts';
import type { LoopSpec } from '../model/spec.ts';
import { createPendingResult, createProgressReport, getProgressPath } from '../reports/progress.ts';
import { prepareResumedLoop } from './continue.ts';
import { LoopOptions, readLoopRequest } from './request.ts';
import { resolveTodo } from './todos.ts';
import { assertValidSpec, resolveContinuedLoop } from './validation.ts';

const EXISTING_ROUNDS_NOTE =
  "A task directory contains a previous loop's rounds. Its last feedback is used, but the work starts from the base.";

export const inputSchema = LoopOptions;

/** A resumed loop rereads its settings, and keeps its id, base, budget and commits. */
export async function prepareRun(context: LaunchContext, options: LoopOptions): Promise<PreparedRun> {
  const request = readLoopRequest(context, options);
  const { home } = context;
  const { todosFile, continueOnFailure, flags, previousRun } = request;
  const [{ name, requirement } = { name: '', requirement: '' }] = request.todos;
  const previousRepo = previousRun?.spec.repos[0];
  const source = previousRun
    ? await resolveContinuedLoop(context, previousRun, request, options)
    : (options.repo ?? '.');
  const isNameFree = !todosFile && (await isRunIdAvailable(getRunPaths(home, name)));
  const { spec: baseSpec, stagedClones } = await buildRunSpec(
    context,
    {
      kind: 'loop',
      objective: requirement,
      roleInheritance: LOOP_ROLE_INHERITANCE,
      layers: [createFlagLayer(flags)],
      overrideRoles: (settings) => resolveLoopRoles(settings, flags),
    },
    {
      repo: [source],
      base: previousRepo?.baseCommit ?? options.base,
      config: flags.config,
      verify: flags.verify,
      budget: options.budget,
      getFallbackSettings: readTrellisSettings,
      issue: options.issue,
      pr: options.pr,
      previousSpec: previousRun?.spec,
      title: todosFile ? parse(todosFile).name : name,
      id: previousRun ? undefined : (options.id ?? (isNameFree ? name : undefined)),
    },
  );

  const { id } = baseSpec;
  const paths = getRunPaths(home, id);
  const branch = todosFile ? getResultBranch(id) : getTodoBranch(name);
  const repo = { ...baseSpec.repos[0], branch };
  // A budget that was set or raised during the previous run still applies.
  const { usd, ...rest } = previousRun?.spec.config.budget ?? {};
  const budget = { ...baseSpec.config.budget, ...rest, usd: options.budget ?? usd ?? baseSpec.config.budget.usd };
  const todos = request.todos.map((todo) => resolveTodo(todo, paths, previousRun));
  const loop: LoopSpec = { todos, todosFile, continueOnFailure, flags };
  const isInherited = !previousRun && todos.some(({ roundsBefore }) => roundsBefore > 0);
  const spec: RunSpec = {
    ...baseSpec,
    loop,
    config: applyAccessFlags({ ...baseSpec.config, budget }, flags),
    repos: [repo],
    notes: [...baseSpec.notes, ...(isInherited ? [EXISTING_ROUNDS_NOTE] : [])],
    // Each prompt contains its task's full requirement.
    objective: todosFile ? `Do the tasks of ${basename(todosFile)}, one at a time.` : getTodoTitle({ requirement }),
  };
  await assertValidSpec(context, spec, request, options);

  const worktree = paths.worktree(0, repo.name);
  const passConditions = [
    ...repo.verify.map((command) => `$ ${command}`),
    spec.config.roles.reviewer?.length ? 'the checker must approve' : '',
  ];
  const run: PreparedRun = {
    spec,
    stagedClones,
    plan: createLoopPlan(loop, repo.name),
    requiredRoles: Object.keys(LOOP_ROLE_INHERITANCE),
    formatPreview: () => [
      ...(todosFile ? todos : []).flatMap((todo): Field[] => [
        ['Directory', todo.dir],
        ['Branch', getTodoBranch(todo.name)],
      ]),
      ['Worktree', worktree],
      ['Verify', ...(repo.verify.length > 0 ? passConditions : ['no commands, so the checker decides'])],
    ],
    previewJson: { worktree, verify: repo.verify, task_dir: todosFile ? undefined : todos[0]?.dir },
  };
  return previousRun
    ? prepareResumedLoop(previousRun, run, loop)
    : { ...run, launch: (launcher) => launchNewLoop(launcher, loop) };
}

/** Resets the status files, so that polling after `--detach` cannot read a previous loop's `passed`. */
async function launchNewLoop({ createRun }: RunLauncher, { todos, todosFile }: LoopSpec) {
  for (const { dir } of todos) rmSync(getTaskDirectoryPaths(dir).status, { force: true });
  if (todosFile)
    await writeJson(getProgressPath(todosFile), createProgressReport(todos.map(createPendingResult), Date.now()));
  return createRun();
}
