import { existsSync, renameSync } from 'node:fs';
import { describeControl } from '../engine/commands/effect.ts';
import { type Control, MAX_MESSAGE_LENGTH } from '../engine/controls.ts';
import { findForge } from '../engine/forges.ts';
import type { ControlRequest } from '../engine/model.ts';
import { validateControl } from '../engine/validate-control.ts';
import { InputError } from '../lib/errors.ts';
import type { RunPaths } from '../platform/home/paths.ts';
import { formatShellCommand } from '../platform/process/quote.ts';
import { enqueueInboxMessage } from '../store/inbox.ts';
import { getPlanPageFile, isPlanPageEdited } from '../store/plan-page.ts';
import type { RunRecord } from '../store/run-record.ts';
import { loadSecrets } from '../store/secrets.ts';
import { formatNewRunCommand, getAlternativeCommand } from './alternative-command.ts';

export function assertAllowed(record: RunRecord, request: ControlRequest): void {
  const validationError = validateControl(record.model, record.state, request);
  if (validationError) {
    const namesCommand = validationError.includes('codearmy ');
    const suffix = namesCommand ? '' : `\nNext: ${getAlternativeCommand(record, request)}`;
    throw new InputError(validationError + suffix, 'invalid_state');
  }
  if (record.state.ended && !existsSync(record.paths.runtime)) {
    const message = `${record.spec.id} has been cleaned, so it cannot be reopened. Its record and its branch are left.`;
    throw new InputError(`${message}\nNext: ${formatNewRunCommand(record)}`, 'invalid_state');
  }
  if ((request.message?.length ?? 0) > MAX_MESSAGE_LENGTH)
    throw new InputError(`The text is over ${MAX_MESSAGE_LENGTH} characters long.`);
}

/**
 * Redacts and validates a control from any channel, and writes it to the inbox, where it outlives this process.
 * `prepare` runs only if it is valid. Returns its expected effect, in the run's language.
 */
export async function enqueueControl(
  record: RunRecord,
  input: Control,
  prepare?: () => Promise<void>,
): Promise<string> {
  const { paths, spec, state } = record;
  const { redact, redactAll } = loadSecrets(paths);
  const { message, feedback } = input;
  const control = { ...input, message: message && redact(message), feedback: feedback && redactAll(feedback) };
  if (control.command === 'replan') control.keepsTasks = true;
  // A run that `pr` found ended learns of its forge when it is reopened for a follow-up's work.
  const mayAddForge = control.command === 'pr' || 'followup' in record.model.controls;
  if (mayAddForge && !state.policy.hasForge) control.forge = findForge(spec.config)?.id;
  assertAllowed(record, control);
  if (control.command === 'approve' && control.task === undefined) assertPlanPageUnedited(record);
  await prepare?.();
  const effect = describeControl(record.model, state, control, spec.config.language);
  await enqueueInboxMessage(paths.home, { run: paths.id, control });
  return effect;
}

/** A control file that was written after the run ended must not apply to the reopened run. */
export function discardStaleControlFile(paths: RunPaths): void {
  if (existsSync(paths.controlFile)) renameSync(paths.controlFile, paths.rejectedControlFile());
}

/** Someone who edited plan.md would otherwise approve a plan other than the one that they see. */
function assertPlanPageUnedited({ paths, state }: RunRecord): void {
  if (!state.isPlanning || !isPlanPageEdited(paths)) return;
  const message = [
    'plan.md was edited, but the run does not read it. Nothing was approved.',
    `Make the change with: codearmy plan ${paths.id} --edit`,
    `Or discard it with: ${formatShellCommand(['rm', getPlanPageFile(paths)])}`,
  ];
  throw new InputError(message.join('\n'), 'invalid_state');
}
