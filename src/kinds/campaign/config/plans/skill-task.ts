import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readText } from '../../../../config/text-file.ts';
import { joinBlocks } from '../../../../lib/markdown.ts';
import {
  commandListSchema,
  createObjectSchema,
  stringListSchema,
  trimmedStringSchema,
} from '../../../../lib/schema-fields.ts';
import { extractCriteria } from './checklist.ts';
import { freeTextListSchema, readPage } from './page.ts';
import { extractTitle } from './unvalidated-plan.ts';

const FrontMatter = createObjectSchema(
  {
    title: trimmedStringSchema.optional(),
    status: trimmedStringSchema.default('pending'),
    depends_on: stringListSchema.default([]),
    files: stringListSchema.default([]),
    write_scope: stringListSchema.default([]),
    verify: commandListSchema.default([]),
    repo: stringListSchema.default([]),
    target_repos: stringListSchema.default([]),
    kind: trimmedStringSchema.optional(),
    goal: freeTextListSchema,
    acceptance: freeTextListSchema,
    exit_gates: freeTextListSchema,
    artifacts: freeTextListSchema,
  },
  'ignore',
);

const FINISHED_STATUS = /^(done|completed?|accepted|cancell?ed)$/i;
/** Captures the name of a file in a `results/` directory, or a bare file name. */
const RESULT_FILE = /^(?:\S*\bresults\/|(?![^/]*\/))([^\s*?:]+\.\w+)$/;
const CONTEXT_FILES = ['context.md', 'plan.md'];

/** `file` is model-generated, so only `status` has a fixed format. The whole body becomes the goal. */
export function readSkillTask(file: string) {
  const { data, body, title } = readPage(file, FrontMatter);
  const id = basename(dirname(file));
  const contextFiles = CONTEXT_FILES.map((name) => join(dirname(file), name)).filter((path) => existsSync(path));
  const otherArtifacts = data.artifacts.filter((artifact) => !RESULT_FILE.test(artifact));
  return {
    file,
    id,
    isFinished: FINISHED_STATUS.test(data.status),
    dependencies: data.depends_on,
    repos: [...new Set([...data.repo, ...data.target_repos])],
    planned: {
      title: extractTitle(data.title || title || id),
      goal: joinBlocks(...data.goal, body, ...contextFiles.map((path) => readText(path, 1).trim())),
      acceptance: [
        ...data.acceptance,
        ...data.exit_gates,
        ...otherArtifacts.map((artifact) => `Delivers ${artifact}`),
        ...extractCriteria(body),
      ],
      artifacts: data.artifacts.flatMap((artifact) => RESULT_FILE.exec(artifact)?.[1] ?? []),
      files: [...data.files, ...data.write_scope],
      verify: data.verify,
      kind: data.kind === 'research' ? data.kind : 'code',
    },
  };
}
