import type { StepRecord } from '../../../engine/history.ts';
import { truncateMiddle } from '../../../lib/excerpt.ts';
import { escapeControlCharacters } from '../../../lib/text.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { followOutput } from '../../../store/step-output.ts';
import type { Round } from '../model/state.ts';

/** The limit per step, because the task directory may be committed. `codearmy logs` has the full output. */
const MAX_CHARACTERS = 500_000;

/** Renders the output and replies of the round's steps. `check` has the verify commands, then the checker. */
export async function renderRoundLogs(record: RunRecord, name: string, round: Round, previousRound: Round | undefined) {
  const getLastSeq = (target?: Round) =>
    record.history.steps.get(target?.check ?? target?.verify ?? target?.implement ?? '')?.seq;
  const [from = 0, to = 0] = [getLastSeq(previousRound), getLastSeq(round)];
  const steps = record.history.getTaskSteps(name).filter(({ seq }) => seq > from && seq <= to);
  const renderLog = async (...kinds: string[]) => {
    const texts = steps
      .filter(({ step }) => kinds.includes(step.kind))
      .map((pastStep) => renderStepLog(record, pastStep));
    return (await Promise.all(texts)).join('\n');
  };
  return { implement: await renderLog('execute'), check: await renderLog('check', 'review') };
}

async function renderStepLog(record: RunRecord, { step, outcome }: StepRecord): Promise<string> {
  let [head, tail] = ['', ''];
  for await (const { stream, lines } of followOutput(record.paths, step)(true)) {
    const text = lines.map((line) => `${stream === 'command' ? '$ ' : ''}${line}\n`).join('');
    if (head.length < MAX_CHARACTERS / 2) head += text;
    else tail += text;
    if (tail.length > MAX_CHARACTERS / 2) tail = `[… see codearmy logs …]\n${tail.slice(-MAX_CHARACTERS / 4)}`;
  }
  const { work, verdict, problem } = record.readReport(step.key) ?? {};
  const reply = work ?? verdict;
  const footer = [reply && JSON.stringify(reply, null, 2), problem, `--- ${step.key}: ${outcome?.result}\n`];
  return escapeControlCharacters(
    `--- ${step.key}\n${truncateMiddle(head + tail, 2 * MAX_CHARACTERS)}${footer.filter(Boolean).join('\n')}`,
  );
}
