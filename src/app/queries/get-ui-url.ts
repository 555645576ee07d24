import * as z from 'zod';
import { InputError } from '../../lib/errors.ts';
import { getRunUrl } from '../../platform/temporal/names.ts';
import { resolveRun } from '../../store/find.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { ensureService } from '../service-control/lifecycle.ts';

export const GetUiUrlInput = z.object({ id: z.string().optional() });

/** The URL of the run `id` in Temporal's Web UI, or without `id` that of the UI itself. */
export async function getUiUrl(context: CallerContext, input: z.input<typeof GetUiUrlInput>): Promise<string> {
  const { home } = context;
  const { id } = parseInput(GetUiUrlInput, input);
  const runId = id === undefined ? undefined : resolveRun(home, id);
  const info = await ensureService(context);
  const url = runId ? getRunUrl(info, home, runId) : info.ui;
  if (url) return url;
  throw new InputError(
    `The Web UI of ${info.address} is not known. Set CODEARMY_TEMPORAL_UI to its URL, ` +
      'then run `codearmy down` and `codearmy up`.',
  );
}
