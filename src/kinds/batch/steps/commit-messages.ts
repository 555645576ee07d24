import {
  appendTrailers,
  escapeCommitText,
  renderCommitTemplate,
  splitCommitMessage,
} from '../../../engine/commit-message.ts';
import { applyCommitStyle, type CommitStyle } from '../../../engine/commit-style.ts';
import type { Task } from '../../../engine/task.ts';
import { toSingleLine, truncateText } from '../../../lib/text.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { getBatchSpec } from '../files.ts';
import { findTerms } from '../model/quality.ts';
import { countItems, getBatchState, getItemTasks, type ItemTask, isItem } from '../model/state.ts';
import { renderTemplate } from '../model/template.ts';
import { getItemQueue, getTemplateValues } from '../prompts/values.ts';

/** The default templates of items and of `finalize`. Any other is the user's, and is not adapted to the convention. */
const DEFAULT_TEMPLATE = /^((Add|Rewrite) \{\{slug|Finalize round \{\{round)\}\}$/;

/** Escapes each field to one line, so that it cannot add a trailer, close an issue or skip CI. */
export function formatItemCommitMessage(record: RunRecord, task: ItemTask): string {
  const escapedValues = Object.entries(getTemplateValues(record, task)).map(([name, value]) => [
    name,
    escapeCommitText(toSingleLine(truncateText(value, 2000))),
  ]);
  const message = renderTemplate(getItemQueue(record, task).commit, Object.fromEntries(escapedValues));
  const template = record.spec.config.commit?.template;
  return template ? renderCommitTemplate(template, splitCommitMessage(message), record.spec.id, task) : message;
}

function applyStyleToDefault(record: RunRecord, message: string, template: string, style: CommitStyle): string {
  const styledMessage = applyCommitStyle(message, style);
  const isDefault = DEFAULT_TEMPLATE.test(template) && !record.spec.config.commit?.template;
  return isDefault && hasNoForbiddenTerm(record, styledMessage) ? styledMessage : message;
}

/** An item's message is not redacted, because the gate has checked it. */
export function buildTaskCommitMessage(record: RunRecord, task: Task, style: CommitStyle): string {
  const text = isItem(task)
    ? applyStyleToDefault(record, formatItemCommitMessage(record, task), getItemQueue(record, task).commit, style)
    : redactIfForbidden(record, task.title);
  return addTrailersIfAllowed(record, text, task);
}

export function buildFinalizeCommitMessage(record: RunRecord, style: CommitStyle): string {
  const { state } = record;
  const { landed, graveyard } = countItems(getItemTasks(state, state.phases.at(-1)?.tasks ?? []));
  const values = { round: `${getBatchState(state).round}`, landed: `${landed}`, graveyard: `${graveyard}` };
  const template = getBatchSpec(record).finalize.commit;
  const text = applyStyleToDefault(record, renderTemplate(template, values), template, style);
  return addTrailersIfAllowed(record, redactIfForbidden(record, text));
}

const hasNoForbiddenTerm = (record: RunRecord, text: string): boolean =>
  findTerms(text, getBatchSpec(record).gate.forbidden).length === 0;

const redactIfForbidden = (record: RunRecord, text: string): string => (hasNoForbiddenTerm(record, text) ? text : '…');

/** Omits the trailers if they contain a forbidden term. */
function addTrailersIfAllowed(record: RunRecord, text: string, task?: Task): string {
  const message = appendTrailers(text, record.spec.id, task?.id);
  return hasNoForbiddenTerm(record, message) ? message : text;
}
