import { basename, dirname, join } from 'node:path';
import { readText } from '../../../../config/text-file.ts';
import type { Source } from '../../../../config/yaml.ts';
import { formatCodeBlock, joinBlocks } from '../../../../lib/markdown.ts';
import { lazyRequire } from '../../../../platform/lazy-require.ts';
import type { UnvalidatedPlan } from '../plans/unvalidated-plan.ts';

const SPECIFICATION_GLOB = '{spec,plan,requirements,design,proposal}.md';
/** The changed requirements of an OpenSpec proposal. */
const PROPOSAL_SPECS_GLOB = 'specs/*/spec.md';

/** Reads the specification files beside `taskFile`. Skips symbolic links, which could point to a private file. */
export function readSpecificationFiles(taskFile: string): Source[] {
  const { globSync }: typeof import('tinyglobby') = lazyRequire('tinyglobby');
  const cwd = dirname(taskFile);
  const listFiles = (glob: string) => globSync(glob, { cwd, caseSensitiveMatch: false, followSymbolicLinks: false });
  const names = listFiles(SPECIFICATION_GLOB).filter((name) => name !== basename(taskFile));
  if (names.includes('proposal.md')) names.push(...listFiles(PROPOSAL_SPECS_GLOB));
  return names.sort().map((name) => ({ name, text: readText(join(cwd, name), 1) }));
}

/** Adds the specification files beside `taskFile` to the objective, which every role receives. */
export function attachSpecificationFiles(plan: UnvalidatedPlan, taskFile: string): UnvalidatedPlan {
  const files = readSpecificationFiles(taskFile);
  if (files.length === 0 || !plan.origin) return plan;
  const brief = joinBlocks(
    plan.brief,
    "The specification files below are context. The run's work is its tasks, which may cover only part of them.",
    ...files.flatMap(({ name, text }) => [`## ${name}`, formatCodeBlock(text, 'markdown')]),
  );
  const notice = `Context for every task: ${files.map(({ name }) => name).join(', ')}.`;
  return { ...plan, brief, origin: { ...plan.origin, notices: [...plan.origin.notices, notice] } };
}
