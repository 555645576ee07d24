// The refs of the user's repository, for checks on another host. That host has only the history of the run's base.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { shortenRef } from '../lib/text.ts';
import { runGit } from '../platform/git/git.ts';
import { findMergeBase } from '../platform/git/refs.ts';
import { readSourceView, SourceView, writeSourceView } from '../platform/git/source-view.ts';
import type { Clone } from '../platform/git/types.ts';

/** `git describe` considers ten tags by default. */
const MAX_TAG_COUNT = 20;

export const SentView = SourceView.omit({ config: true }).extend({
  /** The content of annotated tags, as latin1. No commit refers to them, so a push of the history omits them. */
  tagObjects: z.array(z.string()),
});
type SentView = z.infer<typeof SentView>;

/** The newest tags in the history of `base`, and the default and base branches, each at its merge base with `base`. */
export async function packSourceView(clone: Clone, base: string): Promise<SentView> {
  const { refs = {}, symbolicRefs = {} } = readSourceView(clone) ?? {};
  const sent: SentView = { refs: {}, symbolicRefs, tagObjects: [] };
  const baseName = shortenRef(clone.repo.baseRef ?? 'HEAD');
  for (const [name, id] of Object.entries(refs)) {
    const branch = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)/.exec(name)?.[1] ?? '';
    if (![baseName, 'main', 'master'].includes(branch) && !Object.values(symbolicRefs).includes(name)) continue;
    const mergeBase = await findMergeBase(clone, base, id);
    if (mergeBase) sent.refs[name] = mergeBase;
  }
  const options = [`--merged=${base}`, '--sort=-creatordate', `--count=${MAX_TAG_COUNT}`];
  const format = '--format=%(objecttype) %(objectname) %(refname)';
  const tags = await runGit(clone.dir, ['for-each-ref', ...options, format, 'refs/tags'], clone);
  for (const [, type, id = '', name = ''] of tags.matchAll(/^(\w+) (\w+) (.+)$/gm)) {
    sent.refs[name] = id;
    if (type === 'tag')
      sent.tagObjects.push(await runGit(clone.dir, ['cat-file', 'tag', id], { ...clone, encoding: 'latin1' }));
  }
  return sent;
}

export async function unpackSourceView(clone: Clone, { refs, symbolicRefs, tagObjects }: SentView): Promise<void> {
  const file = join(clone.dir, 'tag-object');
  for (const content of tagObjects) {
    writeFileSync(file, content, 'latin1');
    await runGit(clone.dir, ['hash-object', '-w', '--literally', '-t', 'tag', file], clone);
  }
  await writeSourceView(clone, { refs, symbolicRefs, config: [] });
}
