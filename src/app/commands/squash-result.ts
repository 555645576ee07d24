import { assembleCommitMessage, formatCommitSubject } from '../../engine/commit-message.ts';
import type { CommitStyle } from '../../engine/commit-style.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { formatTruncatedList } from '../../lib/text.ts';
import { getCommitRules } from '../../platform/git/commit-style.ts';
import { compareRef } from '../../platform/git/publish.ts';
import { resolveSourceRef } from '../../platform/git/remote.ts';
import { createSquashCommit, findLandedCopy, listCommitMessages } from '../../platform/git/squash.ts';
import type { Clone } from '../../platform/git/types.ts';
import { readLandings } from '../../store/landings.ts';
import type { RunRecord } from '../../store/run-record.ts';

const MAX_SUBJECT_COUNT = 100;

/**
 * The one commit that lands the result `tip`: a new one, or one that the base branch has already. Undefined if `tip`
 * is to land as it is, or cannot land. A result that was squashed before is squashed again even without `isRequested`,
 * because a fast-forward would add the squashed commits to the base branch.
 */
export async function squashResult(
  { spec, paths }: RunRecord,
  clone: Clone,
  tip: string,
  isRequested: boolean,
): Promise<{ commit: string; hasLanded: boolean } | undefined> {
  const { baseRef, name } = clone.repo;
  if (!baseRef || !(isRequested || readLandings(paths)[name]?.squashed)) return undefined;
  // `planLanding` reports an unreachable repository.
  const head = await resolveSourceRef(clone, baseRef).catch(() => undefined);
  const relation = head && (await compareRef(clone, baseRef, tip));
  if (!head || relation === 'contains') return undefined;

  const landed = await findLandedCopy(clone, head, tip);
  if (landed?.original === tip) return { commit: landed.copy, hasLanded: true };
  const hasBaseMoved = relation === 'diverged' && landed?.copy !== head;
  if (hasBaseMoved || !(isRequested || landed)) return undefined;
  const messages = await listCommitMessages(clone, tip, landed ? [head, landed.original] : [head]);
  const message = formatSquashMessage(spec, messages, (await getCommitRules(clone)).style);
  return { commit: await createSquashCommit(clone, head, tip, message), hasLanded: false };
}

/** A single commit keeps its message. */
function formatSquashMessage({ id, title, config }: RunSpec, messages: string[], style: CommitStyle): string {
  if (messages.length === 1) return messages.join('');
  const subjects = formatTruncatedList(
    messages,
    MAX_SUBJECT_COUNT,
    (message) => `- ${message.split('\n', 1)[0]}`,
    (count) => `- and ${count} more`,
  );
  const text = { subject: formatCommitSubject(title), body: subjects.join('\n') };
  return assembleCommitMessage(text, { run: id, style, template: config.commit?.template });
}
