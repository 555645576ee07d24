import { deliverControl, submitControl } from '../app/commands/send-control.ts';
import { readStatusJson } from '../app/queries/get-run-status.ts';
import { type EventStream, streamEvents } from '../app/queries/stream-events.ts';
import { getErrorCode } from '../lib/errors.ts';
import { escapeControlCharacters } from '../lib/text.ts';
import type { RunRecord } from '../store/run-record.ts';
import { createCliContext } from './context.ts';
import { relayIfUnknown } from './relay.ts';
import { formatJson } from './view/layout.ts';
import { formatPlanLines } from './view/run-header.ts';
import { formatRunSummary } from './view/run-summary.ts';
import { createView } from './view/view.ts';
import { printProgress, printResult } from './view/wrap.ts';

interface FollowOptions {
  json?: boolean;
  /** Whether Ctrl-C pauses the run, rather than only ending this command. */
  ownsRun?: boolean;
  /** The task that the command added. Exit code 0 requires that it is done. */
  task?: string;
}

export interface RunOutcome {
  text: string;
  exitCode: number;
}

export async function runWatchCommand(
  id: string | undefined,
  { json, until }: { json?: boolean; until?: 'stop' | 'question' },
): Promise<void> {
  const relay = relayIfUnknown<RunOutcome>('watchRun', { id, json, until });
  await followRun(await streamEvents(createCliContext(), { id, until }).catch(relay), { json });
}

/** Shows the run until it ends or needs a person, and sets the exit code. A relayed call passes only its outcome. */
export async function followRun(source: EventStream | RunOutcome, options: FollowOptions): Promise<void> {
  const outcome = 'read' in source ? await showProgress(source, options) : source;
  process.exitCode = outcome.exitCode;
  printOutcome(outcome, options.json);
}

async function showProgress({ record, read }: EventStream, options: FollowOptions): Promise<RunOutcome> {
  const { json, ownsRun, task } = options;
  let isInterrupted = false;
  const handleInterrupt = () => {
    if (isInterrupted || !ownsRun) {
      printProgress(`\nFollow it again with: codearmy watch ${record.spec.id}`);
      process.exit(130);
    }
    isInterrupted = true;
    submitControl(createCliContext(), record, { command: 'pause', now: true, message: 'Ctrl-C' }).catch((error) => {
      // A run that is ending has nothing to pause.
      if (getErrorCode(error) !== 'invalid_state') console.error(error);
    });
  };
  process.on('SIGINT', handleInterrupt);
  do {
    const view = createView(record);
    await read(view).finally(() => view.close());
  } while (!json && !isInterrupted && (await promptForAnswers(record)));
  process.off('SIGINT', handleInterrupt);
  return getOutcome(record, json, task);
}

export async function getOutcome(record: RunRecord, json: boolean | undefined, task?: string): Promise<RunOutcome> {
  const { ended } = record.state;
  const isTaskDone = task === undefined || record.state.tasks[task]?.next === 'done';
  const text = json
    ? formatJson(await readStatusJson(record))
    : [...formatPendingPlan(record), ...formatRunSummary(record)].join('\n');
  return { text, exitCode: ended === 'completed' && isTaskDone ? 0 : ended ? 1 : 3 };
}

export const printOutcome = ({ text }: RunOutcome, json?: boolean): void =>
  json ? console.log(text) : printResult(text);

function formatPendingPlan(record: RunRecord): string[] {
  const { hold, planning } = record.state;
  return hold?.code === 'approval' && planning?.proposal
    ? [...formatPlanLines(record.readPlan(planning.proposal)), '']
    : [];
}

/** On a terminal, prompts for answers to the planner's questions. Returns whether all were answered. */
async function promptForAnswers(record: RunRecord): Promise<boolean> {
  const { hold, paused } = record.state;
  if (hold?.code !== 'questions' || paused || !process.stdin.isTTY || !process.stderr.isTTY) return false;
  const { createInterface } = await import('node:readline');
  const terminal = createInterface({ input: process.stdin, output: process.stderr, prompt: '> ' });
  const lines = terminal[Symbol.asyncIterator]();
  const answers: string[] = [];
  printProgress('\nThe planner needs to know more. Press Ctrl-C to answer later.');
  for (const [index, question] of (record.readReport(hold.step)?.questions ?? []).entries()) {
    printProgress(`\n${index + 1}. ${escapeControlCharacters(question)}`);
    terminal.prompt();
    const { value, done } = await lines.next();
    if (done) return false;
    answers.push(`${index + 1}. ${value.trim() || 'No preference; decide it yourself.'}`);
  }
  terminal.close();
  await deliverControl(createCliContext(), record, { command: 'answer', message: answers.join('\n') });
  return true;
}
