import { isVerified } from '../../../engine/progress.ts';
import { getRepo } from '../../../engine/selectors.ts';
import type { RepoSpec } from '../../../engine/spec.ts';
import { formatCodeSpan, formatInline, formatSection } from '../../../lib/markdown.ts';
import { abbreviateCommit, shortenRef } from '../../../lib/text.ts';
import { renderCommandBlock, renderFieldList } from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';

export function renderRepoPage(
  context: ReportContext,
  { name, baseRef, branch, setup, verify, ...repo }: RepoSpec,
): string {
  const { state, messages } = context;
  const { label, heading } = messages;
  const { base, tip } = getRepo(state, name);
  // A URL may contain a token.
  const source = repo.source.replace(/^(https?:\/\/)[^/]*@/, '$1');
  return renderPage(
    {
      id: name,
      source,
      base_ref: baseRef,
      base_commit: base,
      branch,
      commit: tip,
      verified: isVerified(state, name),
    },
    formatInline(name),
    renderFieldList(context, [
      [label.source, formatCodeSpan(source)],
      [label.base, `${baseRef ? `${formatCodeSpan(shortenRef(baseRef))} · ` : ''}${abbreviateCommit(base)}`],
      [label.branch, `${formatCodeSpan(branch)} · ${abbreviateCommit(tip)}`],
    ]),
    formatSection(heading.setup, renderCommandBlock(setup)),
    formatSection(heading.checks, renderCommandBlock(verify) || messages.noChecks),
  );
}
