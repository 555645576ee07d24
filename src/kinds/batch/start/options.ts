import { resolve } from 'node:path';
import * as z from 'zod';
import { InputError } from '../../../lib/errors.ts';
import { omitUndefined } from '../../../lib/omit-undefined.ts';
import type { LaunchContext } from '../../../runtime/launch/prepared-run.ts';
import { StartInput } from '../../../runtime/launch/run-spec.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { roundSizeSchema } from '../config/file.ts';
import { getBatchSpec } from '../files.ts';

/** The flags that `--resume` reuses unless they are passed again. */
interface BatchFlags {
  size?: number;
  parallel?: number;
  budget?: number;
  config?: string;
  sandbox?: false;
  allowRedBase?: boolean;
}

export const BatchOptions = StartInput.extend({
  /** With `resume`, this can also be the id of a batch. */
  file: z.string(),
  resume: z.boolean().optional(),
  repo: z.string().optional(),
  size: z.number().optional(),
  parallel: z.number().optional(),
  sandbox: z.boolean().optional(),
  allowRedBase: z.boolean().optional(),
});
export type BatchOptions = z.infer<typeof BatchOptions>;

export function resolveBatchFlags(
  { resolvePath }: LaunchContext,
  options: BatchOptions,
  previousRun: RunRecord | undefined,
): BatchFlags {
  const { size, parallel, budget, config, sandbox, allowRedBase } = options;
  const error = roundSizeSchema.optional().safeParse(size).error?.issues[0]?.message;
  if (error) throw new InputError(`--size ${error}`);
  const flags = { size, parallel, budget, allowRedBase, config: config && resolve(resolvePath(config)) };
  return {
    ...(previousRun && getSavedFlags(previousRun)),
    ...omitUndefined(flags),
    ...(sandbox === false && { sandbox }),
  };
}

/** A budget that was later set by `resume --budget` is treated as a flag. */
function getSavedFlags(record: RunRecord): BatchFlags {
  const { flags, budgetUsd } = getBatchSpec(record);
  const { usd } = record.spec.config.budget;
  return usd === budgetUsd ? flags : { ...flags, budget: usd };
}
