import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { getBranchRepository, readExperimentLog } from '../../kinds/trials/config/experiment-log.ts';
import { isDuplicateContribution } from '../../kinds/trials/model/controls.ts';
import { findRepeatedPitfall } from '../../kinds/trials/model/pitfalls.ts';
import { type Contribution, MAX_TEXT_LENGTH, TrialReviewVerdict } from '../../kinds/trials/model/schemas.ts';
import { getTrialsState } from '../../kinds/trials/model/state.ts';
import { buildExperimentLog } from '../../kinds/trials/reports/experiment-log.ts';
import { InputError } from '../../lib/errors.ts';
import { toSingleLine } from '../../lib/text.ts';
import { assertNotCleaned, getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { assertAllowed } from '../enqueue-control.ts';
import { openRun } from '../queries/open-run.ts';
import { deliverControl } from './send-control.ts';

export const UpsertTrialInput = z.object({
  id: z.string(),
  task: z.string().optional(),
  hypothesis: z.string().optional(),
  title: z.string().optional(),
  tag: z.array(z.string()).optional(),
  resource: z.string().optional(),
  evidence: z.string().optional(),
});
export const AddReviewInput = z.object({
  id: z.string(),
  task: z.string(),
  verdict: z.string(),
  message: z.string().optional(),
  reviewer: z.string().optional(),
});
export const AddPitfallInput = z.object({ id: z.string(), text: z.string() });

export async function upsertTrial(context: CallerContext, input: z.input<typeof UpsertTrialInput>) {
  const { id, task, ...options } = parseInput(UpsertTrialInput, input);
  const record = openRun(context.home, id);
  const [hypothesis, title, evidence] = [options.hypothesis, options.title, options.evidence].map(
    (item) => item && sanitizeText(record, item),
  );
  const contribution = {
    type: 'trial' as const,
    hypothesis,
    title,
    evidence,
    tags: options.tag?.map((tag) => sanitizeText(record, tag)),
    resource: options.resource,
  };
  const request = { command: 'contribute' as const, task, contribution };
  assertAllowed(record, request);
  if (!task && hypothesis && !isDuplicateContribution(record.state, request)) {
    assertNotCleaned(record);
    const [{ name, baseCommit }] = record.spec.repos;
    const { pitfalls } = await readExperimentLog(
      getBranchRepository(getRunClone(record, name, cleanEnvironment(context.env))),
      baseCommit,
    );
    const knownPitfalls = [...pitfalls, ...buildExperimentLog(record).pitfalls];
    const pitfall = findRepeatedPitfall(
      { hypothesis, evidence },
      knownPitfalls,
      getTrialsState(record.state).goal.primary.name,
    );
    if (pitfall)
      throw new InputError(
        `This repeats a known pitfall: ${pitfall}\nTo run it anyway, say what is new with --evidence.`,
      );
  }
  return sendContribution(context, record, contribution, task);
}

export async function addReview(context: CallerContext, input: z.input<typeof AddReviewInput>) {
  const { id, task, verdict, ...options } = parseInput(AddReviewInput, input);
  const record = openRun(context.home, id);
  const { data: stance } = TrialReviewVerdict.safeParse(verdict.toLowerCase());
  if (!stance) throw new InputError(`The verdict must be one of ${TrialReviewVerdict.options.join(', ')}.`);
  if (stance !== 'approve' && options.message === undefined) throw new InputError('Say what you found, with -m.');
  const reviewer = toSingleLine(sanitizeText(record, options.reviewer ?? context.user));
  const note = options.message === undefined ? '' : sanitizeText(record, options.message);
  return sendContribution(context, record, { type: 'review', stance, reviewer, note }, task);
}

export async function addPitfall(context: CallerContext, input: z.input<typeof AddPitfallInput>) {
  const { id, text } = parseInput(AddPitfallInput, input);
  const record = openRun(context.home, id);
  return sendContribution(context, record, { type: 'pitfall', text: toSingleLine(sanitizeText(record, text)) });
}

async function sendContribution(context: CallerContext, record: RunRecord, contribution: Contribution, task?: string) {
  const request = { command: 'contribute' as const, task, contribution };
  assertAllowed(record, request);
  if (!isDuplicateContribution(record.state, request)) return deliverControl(context, record, request);
  return { id: record.spec.id, command: request.command, duplicate: true, effect: 'The run has this already.' };
}

function sanitizeText({ paths }: RunRecord, text: string): string {
  if (text.trim() === '') throw new InputError('The text is empty.');
  if (text.length > MAX_TEXT_LENGTH) throw new InputError(`The text is over ${MAX_TEXT_LENGTH} characters long.`);
  return loadSecrets(paths).redact(text.trim());
}
