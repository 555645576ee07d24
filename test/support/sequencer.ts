import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The files that take longest, which would otherwise run alone at the end. */
const LONGEST_FILES = /\/(e2e\/(crash-points|chaos|hosts)|conformance\/real-clis)\.test\.ts$/;

function getPriority({ moduleId, project }: TestSpecification): number {
  if (LONGEST_FILES.test(moduleId)) return 3;
  // An isolated file replaces a worker process, so these precede the files that share its modules and its service.
  if (project.config.isolate) return 2;
  return Number(/\/e2e\/|real-clis/.test(moduleId));
}

/** Starts the slow files first. With no cached durations, vitest goes by file size alone. */
export class SlowFirstSequencer extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    return (await super.sort(files)).sort((a, b) => getPriority(b) - getPriority(a));
  }
}
