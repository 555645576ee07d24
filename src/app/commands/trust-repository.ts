import * as z from 'zod';
import { cleanEnvironment } from '../../agents/environment.ts';
import { readLayer } from '../../config/config.ts';
import { listPrivilegedValues, serializeValue } from '../../config/privileged.ts';
import { openTrustStore } from '../../config/trust.ts';
import { KINDS } from '../../kinds/index.ts';
import { openFirstRepository } from '../../runtime/launch/repos.ts';
import { assertNonEmptyOptions } from '../../runtime/launch/run-spec.ts';
import { type CallerContext, parseInput } from '../context.ts';
import { withSources } from '../with-sources.ts';

export const TrustRepositoryInput = z.object({ repo: z.string().optional(), base: z.string().optional() });

/** Trusts the privileged values of a repository's `codearmy.yaml`, and returns them. */
export async function trustRepository(context: CallerContext, input: z.input<typeof TrustRepositoryInput>) {
  const options = parseInput(TrustRepositoryInput, input);
  assertNonEmptyOptions(options, ['repo', 'base']);
  const { repoConfigFile } = await withSources(context, (sourceContext) =>
    openFirstRepository(sourceContext, options.repo, options.base),
  );
  const [layer] = readLayer(KINDS, repoConfigFile);
  const values = layer ? listPrivilegedValues(KINDS, layer.source) : [];
  if (layer && values.length > 0) {
    const env = cleanEnvironment(context.env);
    const { store } = await openTrustStore(context.home, { source: layer.source, url: repoConfigFile.url }, env);
    await store.addValues(values.map(serializeValue));
  }
  return { file: repoConfigFile.path, exists: layer !== undefined, values };
}
