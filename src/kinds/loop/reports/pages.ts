import type { CheckResult } from '../../../engine/step-report.ts';
import {
  formatBulletList,
  formatCodeBlock,
  formatCodeSpan,
  formatInline,
  formatProse,
  formatSection,
  joinBlocks,
} from '../../../lib/markdown.ts';
import { formatReviewItems } from '../../../lib/review-text.ts';
import { escapeControlCharacters } from '../../../lib/text.ts';
import { renderFieldList, renderProseList } from '../../../runtime/reports/components.ts';
import { type ReportContext, renderPageBody } from '../../../runtime/reports/context.ts';
import type { Todo } from '../model/spec.ts';
import type { Round } from '../model/state.ts';
import { LOOP_MESSAGES } from './messages.ts';

/** `requirement` is the user's Markdown, so its markup is not escaped. */
export const renderPrdPage = ({ name, type, requirement }: Pick<Todo, 'name' | 'type' | 'requirement'>): string =>
  `# ${name}\n\nType: ${type}\n\n${escapeControlCharacters(requirement)}\n`;

export function renderJournalPage(context: ReportContext, name: string, round: Round): string {
  const messages = LOOP_MESSAGES[context.language];
  const { implement, check, commands } = getRoundSections(context, round);
  return renderPageBody(
    messages.journal(round.number, name),
    renderFieldList(context, [
      [messages.result, round.failedAt ? messages.failedAt(formatInline(round.failedAt)) : messages.passed],
      [messages.changed, round.changed ? messages.yes : messages.no],
    ]),
    formatSection(messages.implement, implement),
    formatSection(messages.check, check || messages.notRun),
    formatSection(messages.verify, formatCommandResults(context, commands) || messages.notRun),
  );
}

/** Renders the findings that the next round must fix. */
export function renderFeedbackPage(context: ReportContext, round: Round): string {
  const messages = LOOP_MESSAGES[context.language];
  const { implement, check, commands } = getRoundSections(context, round);
  const failed = commands.filter(({ exit }) => exit !== 0);
  return renderPageBody(
    messages.feedback(round.number),
    round.failedAt
      ? formatSection(messages.implement, round.failedAt === 'implement' && implement)
      : messages.nothingToFix,
    formatSection(messages.check, round.failedAt && check),
    formatSection(messages.verify, formatCommandResults(context, failed)),
  );
}

function getRoundSections({ record, language, messages: sharedMessages }: ReportContext, round: Round) {
  const [implementReport, checkReport] = [record.readReport(round.implement), record.readReport(round.check)];
  const { verdict, summary = '', criteria = [] } = checkReport?.verdict ?? {};
  const unmet = criteria.filter(({ met }) => !met).map(({ criterion, evidence }) => `${criterion}: ${evidence}`);
  const verdictText = verdict ?? LOOP_MESSAGES[language].noVerdict;
  return {
    implement: formatProse(
      implementReport?.problem ?? implementReport?.outcome.note ?? implementReport?.work?.summary ?? '',
    ),
    check:
      checkReport &&
      joinBlocks(
        sharedMessages.field(sharedMessages.label.verdict, verdictText),
        formatProse(checkReport.problem ?? summary),
        renderProseList([...unmet, ...formatReviewItems(checkReport, language)]),
      ),
    commands: record.readReport(round.verify)?.checks ?? [],
  };
}

function formatCommandResults({ language }: ReportContext, commands: CheckResult[]): string {
  const lines = commands.map(
    ({ command, exit }) =>
      `${exit === 0 ? '✓' : '✗'} ${formatCodeSpan(command)} ${LOOP_MESSAGES[language].exited(exit)}`,
  );
  const output = commands.find(({ exit }) => exit !== 0)?.output.trim();
  return joinBlocks(formatBulletList(lines), output && formatCodeBlock(output));
}
