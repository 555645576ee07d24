import { existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readSource } from '../../../config/text-file.ts';
import { createValidationError, parseYaml, type Source } from '../../../config/yaml.ts';
import type { Plan } from '../../../engine/plan.ts';
import { MAX_PLAN_MEGABYTES, parsePlan } from '../model/parse-plan.ts';
import type { PlanContext } from '../model/plan-rules.ts';
import { readChecklist } from './plans/checklist.ts';
import { readSkillDirectory } from './plans/skill-directory.ts';
import type { UnvalidatedPlan } from './plans/unvalidated-plan.ts';
import { importTaskList } from './task-lists/index.ts';
import { parseOutline } from './task-lists/outline.ts';
import { attachSpecificationFiles } from './task-lists/specification-files.ts';

export function readPlanFile(path: string, context: PlanContext): Plan {
  const unvalidatedPlan = loadPlan(path);
  return { ...validatePlan(unvalidatedPlan, context), brief: unvalidatedPlan.brief };
}

const TASKS_FILE = 'tasks.md';

/** `path` is a YAML or JSON plan, a Markdown checklist, another tool's task list, or a directory that holds one. */
export function loadPlan(path: string): UnvalidatedPlan {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    const hasTasksFile = existsSync(join(path, TASKS_FILE)) && !existsSync(join(path, 'phases'));
    return hasTasksFile ? loadPlan(join(path, TASKS_FILE)) : readSkillDirectory(path);
  }
  const source = readSource(path, MAX_PLAN_MEGABYTES);
  const syntax = detectSyntax(source);
  if (syntax === 'markdown')
    return importTaskList({ ...source, sections: parseOutline(source.text) }) ?? readPlainChecklist(source);
  const isJsonLines = syntax === 'jsonl';
  const data = isJsonLines ? undefined : parseYaml(source);
  const importedPlan = importTaskList({ ...source, sections: [], data, isJsonLines });
  return importedPlan ?? { createDraft: () => data, createError: (errors) => createValidationError(source, errors) };
}

function detectSyntax({ name, text }: Source): 'markdown' | 'jsonl' | 'yaml' {
  if (/\.(md|markdown)$/i.test(name)) return 'markdown';
  // A plan has no `id` at its top level, so a one-line plan does not match.
  if (/^\s*\{\s*"(id|_type)".*\}[ \t]*$/my.test(text)) return 'jsonl';
  if (/\.(jsonl|ndjson)$/i.test(name) && text.includes('"issue_type"')) return 'jsonl';
  return !/\.(ya?ml|json)$/i.test(name) && /^- ?\[[ x]?\]/im.test(text) ? 'markdown' : 'yaml';
}

/** The files beside a checklist with another name, such as `TODO.md`, need not be about its tasks. */
function readPlainChecklist(source: Source): UnvalidatedPlan {
  const plan = readChecklist(source);
  return basename(source.name) === TASKS_FILE ? attachSpecificationFiles(plan, source.name) : plan;
}

export function validatePlan({ createDraft, createError }: UnvalidatedPlan, context: PlanContext): Plan {
  const result = parsePlan(createDraft(context.repos), context);
  if ('errors' in result) throw createError(result.errors);
  return result.plan;
}
