import type { ValidationIssue } from '../../../../lib/schema-fields.ts';
import { truncateText } from '../../../../lib/text.ts';

/** How a file was interpreted, which the start shows to the user. */
export interface PlanOrigin {
  format: string;
  orderRule: string;
  notices: string[];
}

/** A plan that has been read from any supported format. */
export interface UnvalidatedPlan {
  /** Returns the plan in the YAML plan format, for a run with `repos`. */
  createDraft(repos: string[]): unknown;
  /** The plan's description of the overall objective. */
  brief?: string;
  /** Unset for the YAML plan format, which needs no interpretation. */
  origin?: PlanOrigin;
  /** Creates an error that maps each validation error to its location in the source file. */
  createError(errors: ValidationIssue[]): Error;
}

const MAX_TITLE_LENGTH = 200;

/** Returns the first line of `text`, truncated. The goal keeps the full text. */
export function extractTitle(text: string): string {
  const [line = ''] = text.trim().split('\n', 1);
  return truncateText(line, MAX_TITLE_LENGTH);
}
