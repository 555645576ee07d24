import { formatFinding, formatOmission } from '../../engine/explain.ts';
import type { Finding, Inspection, Omission } from '../../engine/inspection.ts';
import { formatPromptBullets, formatPromptCodeBlock, formatSection, prependLabel } from './layout.ts';

export const formatFindings = (findings: Finding[]): string =>
  formatPromptCodeBlock(formatPromptBullets(findings.map((finding) => formatFinding(finding, 'en'))));

const formatOmissions = (omitted: Omission[]): string =>
  prependLabel(
    'These were left out of the change, so neither the working directory nor the checks have them:',
    formatPromptCodeBlock(formatPromptBullets(omitted.map((omission) => formatOmission(omission, 'en')))),
  );

/** For every kind of reviewer. Its approval counts for the findings, so they must be in its prompt. */
export const buildReviewSection = ({ findings = [], omitted = [] }: Partial<Inspection> = {}): string =>
  formatSection(
    "What codearmy's inspection found",
    prependLabel(
      'The change deletes or skips tests, alters what the checks or the CI run, or stores encrypted files as plain ' +
        'text. If you approve, these land and are reported as approved by you. ' +
        'Do not approve unless the task requires each one:',
      formatFindings(findings),
    ),
    formatOmissions(omitted),
  );

/** For the next executor or debugger of the change. */
export const buildWorkSection = ({ findings = [], omitted = [] }: Partial<Inspection> = {}): string =>
  formatSection(
    "What codearmy's inspection found in the work so far",
    prependLabel(
      'These land only if a reviewer or a person approves them. Undo any that the task does not require:',
      formatFindings(findings),
    ),
    formatOmissions(omitted),
  );
