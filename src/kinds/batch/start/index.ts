import { existsSync } from 'node:fs';
import { basename, dirname, parse } from 'node:path';
import { getOnlyRepo } from '../../../engine/selectors.ts';
import type { RunSpec } from '../../../engine/spec.ts';
import { InputError } from '../../../lib/errors.ts';
import { isFile } from '../../../platform/fs/files.ts';
import { validatePushTarget } from '../../../platform/git/push.ts';
import type { Clone } from '../../../platform/git/types.ts';
import type { LaunchContext, PreparedRun } from '../../../runtime/launch/prepared-run.ts';
import { resolveContinuedRepository } from '../../../runtime/launch/relocate.ts';
import { assertNonEmptyOptions, buildRunSpec } from '../../../runtime/launch/run-spec.ts';
import { readBatchFile } from '../config/file.ts';
import { getBatchSpec, getStopSignalPath } from '../files.ts';
import { type BatchSpec, REFINER } from '../model/spec.ts';
import { scanQueues } from '../steps/queue-scan.ts';
import { withQueueClaims } from './claims.ts';
import { BatchOptions, resolveBatchFlags } from './options.ts';
import { buildBatchPreview } from './preview.ts';
import { assertNoRepeatedItems, getPreviousBatch, resumeBatch } from './previous-run.ts';

export const inputSchema = BatchOptions;

/** A resumed batch rereads its file and settings, and keeps its id, base and commits. */
export async function prepareRun(context: LaunchContext, options: BatchOptions): Promise<PreparedRun> {
  const { home, env } = context;
  assertNonEmptyOptions(options, ['repo', 'base', 'config']);
  const path = context.resolvePath(options.file);
  const previousRun = options.resume ? getPreviousBatch(home, path, options) : undefined;
  const flags = resolveBatchFlags(context, options, previousRun);
  const file = previousRun && !isFile(path) ? getBatchSpec(previousRun).file : path;
  const {
    batch: fileSpec,
    layer,
    roleInheritance,
    title = getDefaultTitle(fileSpec),
    goal,
  } = readBatchFile(file, context.kinds);
  if (existsSync(getStopSignalPath(fileSpec)))
    throw new InputError(`${getStopSignalPath(fileSpec)} would stop the batch at once. Remove it first.`);

  const previousRepo = previousRun?.spec.repos[0];
  const source = previousRun
    ? await resolveContinuedRepository(context.sources, previousRun.spec, options.repo, 'leave out --resume')
    : options.repo;
  const { spec: baseSpec, stagedClones } = await buildRunSpec(
    context,
    {
      kind: 'batch',
      objective: goal ?? `Work through the queues of ${title}, one item at a time.`,
      roleInheritance,
      layers: [layer],
    },
    {
      ...flags,
      title,
      repo: [source ?? '.'],
      issue: options.issue,
      pr: options.pr,
      previousSpec: previousRun?.spec,
      ...(previousRepo ? { base: previousRepo.baseCommit } : { base: options.base, id: options.id }),
    },
  );
  const [repo] = baseSpec.repos;
  const batch = {
    ...fileSpec,
    size: flags.size ?? fileSpec.size,
    flags: { ...flags },
    budgetUsd: baseSpec.config.budget.usd,
  };
  const spec: RunSpec = { ...baseSpec, batch };

  const clone = { dir: previousRun?.paths.clone(repo.name) ?? stagedClones.get(repo.name) ?? repo.source, repo, env };
  const tip = previousRun ? getOnlyRepo(previousRun.state).tip : repo.baseCommit;
  const scan = await scanQueues(batch, clone, tip, previousRun?.paths.record);
  await assertValidSpec(spec, batch, clone);
  if (!previousRun && options.id === undefined && !options.dryRun) assertNoRepeatedItems(home, batch);

  return {
    spec,
    stagedClones,
    ...buildBatchPreview(batch, scan),
    // With no panel, only a conflict with the base needs the refiner.
    requiredRoles: Object.keys(roleInheritance).filter((role) => role !== REFINER || batch.panel.length > 0),
    launch: (launcher) =>
      withQueueClaims(home, spec, () =>
        previousRun ? resumeBatch(launcher, previousRun, spec) : launcher.createRun(),
      ),
  };
}

function getDefaultTitle({ file }: BatchSpec): string {
  const { name } = parse(file);
  return name === 'batch' ? `${basename(dirname(file))} batch` : name;
}

async function assertValidSpec({ config }: RunSpec, { push }: BatchSpec, clone: Clone): Promise<void> {
  const disabledRole = Object.keys(config.roles).find((role) => config.roles[role]?.length === 0);
  if (disabledRole)
    throw new InputError(
      `The batch uses the role ${disabledRole}, which is turned off. Set it up under roles in its file.`,
    );
  const error = push && (await validatePushTarget(clone, push.remote, push.branch ?? clone.repo.branch));
  if (error) throw new InputError(error);
}
