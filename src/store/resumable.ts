import { existsSync } from 'node:fs';
import type { RunModel } from '../engine/model.ts';
import { getSchemas } from '../engine/schemas.ts';
import type { RunSpec } from '../engine/spec.ts';
import { tryReadJson } from '../platform/fs/json-file.ts';
import { getRunPaths, type HomePaths } from '../platform/home/paths.ts';
import { listRuns } from './find.ts';
import { RunRecord } from './run-record.ts';

/** The matching runs of `model` that can be resumed. Aborted runs are final, and cleaned runs have no clones. */
export function listResumableRuns(home: HomePaths, model: RunModel, matches: (spec: RunSpec) => boolean): RunRecord[] {
  return listRuns(home).flatMap((id) => {
    const paths = getRunPaths(home, id);
    // Another run's corrupt spec must not prevent this run from starting.
    const spec = existsSync(paths.runtime) ? tryReadJson(paths.spec, getSchemas(model).spec) : undefined;
    const record = spec?.kind === model.name && matches(spec) ? new RunRecord(paths, [model]) : undefined;
    return record && record.state.ended !== 'aborted' ? record : [];
  });
}
