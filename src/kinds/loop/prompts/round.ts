import type { Step } from '../../../engine/steps.ts';
import type { Task } from '../../../engine/task.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { READ_ONLY_INSTRUCTION } from '../../../runtime/prompts/common.ts';
import { buildExecutorPrompt } from '../../../runtime/prompts/executor.ts';
import { formatPromptCodeBlock, formatSection, paragraphs } from '../../../runtime/prompts/layout.ts';
import { buildReviewerPrompt, type ReviewInput } from '../../../runtime/prompts/reviewer.ts';
import { createReportContext } from '../../../runtime/reports/context.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { readFeedback } from '../config/task-directory.ts';
import type { Todo } from '../model/spec.ts';
import { findTaskProgress, getRoundNumber } from '../model/state.ts';
import { renderFeedbackPage } from '../reports/pages.ts';

export function buildImplementerPrompt(record: RunRecord, step: Step, task: Task, commitSection: string): string {
  const { todo, round } = getRoundContext(record, task);
  const { sandbox } = record.spec.config;
  const loopParts = todo && {
    introduction: paragraphs(IMPLEMENTER, sandbox !== false && sandbox.readOnly && READ_ONLY),
    details: [
      formatSection(`This ${todo.type} task`, round, GUIDELINES_BY_TYPE[todo.type].implement),
      formatSection('Feedback left in the task directory', formatPromptCodeBlock(readExternalFeedback(record, todo))),
    ],
  };
  return buildExecutorPrompt(record, step, task, commitSection, loopParts);
}

export function buildCheckerPrompt(record: RunRecord, step: Step, task: Task, reviewInput: ReviewInput): string {
  const { todo, round } = getRoundContext(record, task);
  const loopParts = todo && {
    introduction: CHECKER,
    details: [formatSection(`This ${todo.type} task`, round, GUIDELINES_BY_TYPE[todo.type].check)],
  };
  return buildReviewerPrompt(record, step, task, reviewInput, loopParts);
}

/** `todo` is undefined for a base merge, which uses the campaign prompts. */
function getRoundContext({ spec, state }: RunRecord, { id }: Task) {
  const progress = findTaskProgress(state, id);
  const todo = spec.loop?.todos.find(({ name }) => name === id);
  return { todo, round: `This is round ${getRoundNumber(progress)} of ${progress?.lastRound}.` };
}

/** Returns feedback from the user or a previous loop. This run's rounds are already in the task history. */
function readExternalFeedback(record: RunRecord, { name, dir }: Todo): string {
  const text = readFeedback(dir) ?? '';
  const rounds = findTaskProgress(record.state, name)?.rounds ?? [];
  return rounds.some((round) => renderFeedbackPage(createReportContext(record), round).trim() === text)
    ? ''
    : truncateMiddle(text, 60_000);
}

const IMPLEMENTER =
  'You implement one task, in rounds. After each round, codearmy runs the verify commands and a checker judges the work. If the task has a history below, settle every point of its last round. Two rounds in a row that neither change nor dispute anything end the loop.';

const CHECKER = `You check one task, which is implemented in rounds. It passes once you approve and every verify command has passed; nobody looks at it after you. If a command failed, say what causes that, along with whatever else is lacking. The working directory holds the change; ${READ_ONLY_INSTRUCTION}`;

const READ_ONLY =
  'The person who runs this loop made it read-only: nothing that you write is kept. If the requirement holds as things are, reply `unchanged` with the evidence; otherwise reply `blocked` and say what would have to change.';

const GUIDELINES_BY_TYPE: Record<Todo['type'], { implement: string; check: string }> = {
  backend: {
    implement:
      'Validate input where it enters, handle each error path, keep existing interfaces and stored data working, and test the failures as well as the success.',
    check:
      'Look hardest at input validation, error paths, concurrency, and whether callers and stored data still work.',
  },
  frontend: {
    implement:
      "Use the project's own components and styles. Cover the loading, empty and error states, keyboard use and narrow screens.",
    check: 'Look hardest at the loading, empty and error states, accessibility, and reuse of existing components.',
  },
  fullstack: {
    implement:
      'Settle the contract between server and client first, then change both sides to match it, errors included. Test one path through the whole.',
    check:
      'Follow one request from the interface to storage and back. Both sides must agree on names, types and errors.',
  },
  test: {
    implement:
      'Test behaviour through public interfaces, with edge cases, and without depending on timing or order. Change the code under test only where the requirement says so.',
    check: 'Make sure that each test would fail if the behaviour broke, and that none depends on timing or order.',
  },
  docs: {
    implement: 'Take each fact from the code, run each command and example that you give, and change no behaviour.',
    check: 'Compare each statement, command and link with the code. No behaviour may have changed.',
  },
};
