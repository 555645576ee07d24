import * as z from 'zod';
import { MODELS } from '../../kinds/models.ts';
import { getRunPaths, type HomePaths } from '../../platform/home/paths.ts';
import { resolveRun } from '../../store/find.ts';
import { RunRecord } from '../../store/run-record.ts';

/** The input of a use case that takes only a run's id, or a unique prefix of it. */
export const RunInput = z.object({ id: z.string() });
export type RunInput = z.input<typeof RunInput>;

/** Opens the run that `resolveRun` finds for `idPrefix`. */
export const openRun = (home: HomePaths, idPrefix?: string): RunRecord =>
  new RunRecord(getRunPaths(home, resolveRun(home, idPrefix)), MODELS);
