import { readFileSync } from 'node:fs';
import * as z from 'zod';
import { InputError } from '../../lib/errors.ts';
import { getFileSize } from '../../platform/fs/files.ts';
import { listStepProcesses } from '../../platform/process/step-files.ts';
import { listOutputStreams } from '../../store/output-formatter.ts';
import { readOutputPage } from '../../store/output-page.ts';
import { loadSecrets } from '../../store/secrets.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { readStepDetails } from './get-task-details.ts';
import { openCachedRun } from './record-cache.ts';

export const StepInput = z.object({ id: z.string(), key: z.string() });
type StepInput = z.input<typeof StepInput>;

export const ReadStepOutputInput = StepInput.extend({
  index: z.coerce.number<number>().int().min(0),
  end: z.coerce.number<number>().int().min(0).optional().describe('A byte offset. Default: the end of the file'),
});

/** Paths are built only from the key of a recorded step, never from `input`. */
function openStep({ home }: CallerContext, input: StepInput) {
  const { id, key } = parseInput(StepInput, input);
  const record = openCachedRun(home, id);
  const stepRecord = record.history.steps.get(key);
  if (!stepRecord) throw new InputError(`${id} has no step ${key}. See them with: codearmy logs ${id}`);
  return { record, stepRecord };
}

export function getStepDetails(context: CallerContext, input: StepInput) {
  const { record, stepRecord } = openStep(context, input);
  return readStepDetails(record, undefined, stepRecord);
}

export function getStepPrompt(context: CallerContext, input: StepInput) {
  const file = getStepDetails(context, input).prompt_file;
  if (!file) throw new InputError(`The step ${input.key} has no stored prompt.`);
  return { text: readFileSync(file, 'utf8') };
}

/** The non-empty stdout and stderr files of the step's processes. */
export const listStepOutputs = (context: CallerContext, input: StepInput) =>
  listStreams(context, input)
    .map(({ stream, command }, index) => ({ index, command, stream: stream.name, size: getFileSize(stream.file) }))
    .filter(({ size }) => size > 0);

export function readStepOutput(context: CallerContext, input: z.input<typeof ReadStepOutputInput>) {
  const { index, end = Infinity } = parseInput(ReadStepOutputInput, input);
  const output = listStreams(context, input)[index];
  if (!output) throw new InputError(`The step ${input.key} has no output ${index}.`);
  return readOutputPage(output.stream, end, output.isFinished);
}

function listStreams(context: CallerContext, input: StepInput) {
  const { record, stepRecord } = openStep(context, input);
  const { step, outcome } = stepRecord;
  const { redact } = loadSecrets(record.paths);
  // A job's output spans all the steps that poll it.
  return listStepProcesses(record.paths, step.job?.id ?? step.key).flatMap((stepProcess) =>
    listOutputStreams(step, stepProcess, redact).map((stream) => ({
      stream,
      command: stepProcess.command,
      isFinished: outcome !== undefined,
    })),
  );
}
