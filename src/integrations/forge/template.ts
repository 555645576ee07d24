import { getForgeProjectRepo } from '../../config/forge.ts';
import { removeClosingPhrases } from '../../engine/commit-message.ts';
import { buildGitEnv } from '../../platform/git/environment.ts';
import { listFilesAt, readFileAt } from '../../platform/git/source.ts';
import type { Env } from '../../platform/process/spawn.ts';
import { getRunClone } from '../../store/clone.ts';
import type { RunRecord } from '../../store/run-record.ts';
import type { Forge } from './forge.ts';

/** A longer one would leave no room for the description. */
const MAX_TEMPLATE_LENGTH = 15_000;

/** The repository's merge request template. It is read from the base, because it is posted unescaped. */
export async function findTemplate({ provider }: Forge, record: RunRecord): Promise<string | undefined> {
  const { name, baseCommit } = getForgeProjectRepo(record.spec);
  const clone = getRunClone(record, name, buildGitEnv({ env: process.env as Env }));
  const path = (await listFilesAt(clone, baseCommit, true)).find((file) => provider.templatePath.test(file));
  const template = path && (await readFileAt(clone, baseCommit, path));
  return template && template.length <= MAX_TEMPLATE_LENGTH ? removeClosingPhrases(template) : undefined;
}
