import { spawnSync } from 'node:child_process';
import { mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { replacePlan } from '../../app/commands/replace-plan.ts';
import { getPlan, type PlanResult } from '../../app/queries/get-plan.ts';
import { readText } from '../../config/text-file.ts';
import { MAX_PLAN_MEGABYTES } from '../../kinds/campaign/model/parse-plan.ts';
import { AppError, getErrorCode, getErrorMessage, InputError } from '../../lib/errors.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { readTextIfExists } from '../../platform/fs/files.ts';
import { getRunPaths } from '../../platform/home/paths.ts';
import { askYesNo } from '../confirm-trust.ts';
import { createCliContext } from '../context.ts';
import { callOrRelay } from '../relay.ts';
import { printJson } from '../view/layout.ts';
import { printProgress } from '../view/wrap.ts';
import { printEffect, runControlCommand } from './controls.ts';

interface PlanOptions {
  edit?: boolean;
  json?: boolean;
}

export async function runPlanCommand(id: string, { edit, json }: PlanOptions): Promise<void> {
  const plan = await callOrRelay('getPlan', getPlan, { id, forEditing: edit });
  if (edit) await editPlan(plan, json);
  else if (json) printJson(plan);
  else process.stdout.write(process.stdout.isTTY ? escapeControlCharacters(plan.text) : plan.text);
}

/** The draft file is deleted only once the run has recorded it, or if it holds no edit. */
async function editPlan({ id, text, revision }: PlanResult, json: boolean | undefined): Promise<void> {
  const file = getRunPaths(createCliContext().home, id).planDraft;
  const header = `# Revision ${revision} of the remaining plan. Tasks that you leave unchanged keep their work.\n`;
  const original = `${header}# To make no change, save an empty file.\n${text}`;
  prepareDraft(file, header, original);
  for (;;) {
    try {
      openEditor(file);
      const edited = readText(file, MAX_PLAN_MEGABYTES);
      if (edited.trim() === '' || edited === original) printEffect({ id, effect: 'The plan is unchanged.' }, json);
      else await runControlCommand(replacePlan, { id, text: edited, revision, name: file, json }, 'replacePlan');
      return rmSync(file);
    } catch (error) {
      const code = getErrorCode(error);
      if (code === 'invalid_input' && (await askYesNo(`${getErrorMessage(error)}\nEdit it again? [Y/n] `, true)))
        continue;
      const hint = code === 'invalid_input' ? `. Continue it with: codearmy plan ${id} --edit` : '';
      const message = `${getErrorMessage(error)}\nYour edit is kept in ${file}${hint}`;
      if (readTextIfExists(file) !== original)
        throw error instanceof AppError ? new AppError(message, error.code) : new Error(message);
      rmSync(file);
      throw error;
    }
  }
}

/** Keeps an unfinished edit of the same revision, and archives that of another. */
function prepareDraft(file: string, header: string, original: string): void {
  const draft = readTextIfExists(file);
  if (draft?.startsWith(header)) {
    printProgress(`Continuing your edit in ${file}`);
    return;
  }
  if (draft) {
    const archiveFile = file.replace(/\.yaml$/, `.${Date.now()}.yaml`);
    renameSync(file, archiveFile);
    printProgress(`Your earlier edit may be of an older plan. It is kept as ${archiveFile}`);
  }
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, original);
}

/** As in git, the variable holds a shell command, which may have arguments. */
function openEditor(file: string): void {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const { status, signal } = spawnSync('sh', ['-c', `${editor} "$@"`, 'sh', file], { stdio: 'inherit' });
  if (status === 0) return;
  const message = `The editor (${editor}) ended with ${signal ?? `exit code ${status}`}, so the plan is unchanged.`;
  throw new InputError(`${message} Set VISUAL or EDITOR to use another.`, 'invalid_state');
}
