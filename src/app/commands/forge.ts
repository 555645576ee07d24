import { isDeepStrictEqual } from 'node:util';
import { getForgeProjectRepo } from '../../config/forge.ts';
import { FORGES, findForge } from '../../engine/forges.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { detectForge } from '../../integrations/forge/detect.ts';
import { ForgeError } from '../../integrations/forge/errors.ts';
import { openForge } from '../../integrations/forge/open.ts';
import { checkForgeReadiness } from '../../integrations/forge/readiness.ts';
import { findCallerToken, readForgeToken, saveForgeToken } from '../../integrations/forge/token.ts';
import { getKind } from '../../kinds/index.ts';
import { InputError } from '../../lib/errors.ts';
import type { ForgeLookup } from '../../runtime/launch/forge.ts';
import type { Field } from '../../runtime/reports/views.ts';
import { pickChatVariables } from '../../store/chat.ts';
import type { RunRecord } from '../../store/run-record.ts';

export const createForgeLookup = (env: NodeJS.ProcessEnv): ForgeLookup => ({
  detectForge: (repo, configuredUrls) => detectForge(repo, configuredUrls, env),
  async readIssue(config, number) {
    try {
      const forge = await openForge(config, await findCallerToken(config, env), pickChatVariables(env));
      return await forge.getIssue(number);
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      throw new InputError(`Cannot read issue ${number} of ${config.project}: ${error.message}`);
    }
  },
});

/** Throws if the forge rejects the settings, but not during an outage. Returns the fields for the run's header. */
export async function checkForgeSettings(spec: RunSpec, env: NodeJS.ProcessEnv, token?: string): Promise<Field[]> {
  const forge = findForge(spec.config);
  if (!forge) return [];
  getForgeProjectRepo(spec);
  const { name } = FORGES[forge.id];
  const run = { spec, view: await getKind(spec).loadForge?.() };
  const {
    state,
    detail,
    warning = '',
  } = await checkForgeReadiness(forge, token ?? (await findCallerToken(forge, env)), env, run);
  if (state === 'refused') throw new InputError(`${name} cannot be used: ${detail}`);
  return [[name, detail, state === 'unknown' ? 'The run starts anyway, and syncs later.' : warning]];
}

/**
 * Validates the forge settings of `revisedSpec` and saves the token, from `env` if `useCallerEnv`. Invalid settings
 * throw before anything is replaced.
 */
export async function updateForgeSettings(
  { paths, spec }: RunRecord,
  revisedSpec: RunSpec,
  env: NodeJS.ProcessEnv,
  useCallerEnv: boolean,
): Promise<void> {
  const forge = findForge(revisedSpec.config);
  if (!forge) return;
  const savedToken = readForgeToken(paths, forge.url);
  // Without `useCallerEnv` the saved token wins, because the caller's may belong to another instance.
  const token = useCallerEnv || !savedToken ? ((await findCallerToken(forge, env)) ?? savedToken) : savedToken;
  if (token === savedToken && isDeepStrictEqual(forge, findForge(spec.config))) return;
  await checkForgeSettings(revisedSpec, env, token);
  if (token !== savedToken) await saveForgeToken(paths, forge.url, token);
}
