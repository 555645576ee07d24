import { join } from 'node:path';
import * as z from 'zod';
import { tryReadJson, writeJson } from '../platform/fs/json-file.ts';
import type { RunPaths } from '../platform/home/paths.ts';

/** By repository, the result's `tip` when `land` last succeeded. */
const Landings = z.record(z.string(), z.object({ tip: z.string(), squashed: z.boolean() }));
export type Landings = z.infer<typeof Landings>;

const getLandingsFile = (paths: RunPaths): string => join(paths.record, 'landed.json');

/** A damaged file counts as empty, since `land` finds the same facts in the repository and rewrites it. */
export const readLandings = (paths: RunPaths): Landings => tryReadJson(getLandingsFile(paths), Landings) ?? {};

/** The caller holds the run's lock. */
export const saveLanding = (paths: RunPaths, repo: string, landing: Landings[string]): Promise<void> =>
  writeJson(getLandingsFile(paths), { ...readLandings(paths), [repo]: landing });
