import { type KeyboardEvent, type MouseEvent, useCallback, useMemo } from 'react';
import {
  type ChangeData,
  computeNewLineNumber,
  computeOldLineNumber,
  Decoration,
  Diff,
  type GutterOptions,
  getChangeKey,
  Hunk,
  parseDiff,
} from 'react-diff-view';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import type { ApiOutput } from '../../api/client.ts';
import { CommentBox } from '../../components/comment-box.tsx';
import { useMessages } from '../../messages/language.tsx';
import { tokenizeHunks } from './highlight.ts';
import { formatLines, type PendingComment, usePendingComments, useSplitView } from './review-state.ts';
import type { FileProps } from './types.ts';

export function DiffTable({ run, diff, file, patch, oldSource }: FileProps & ApiOutput<'GET /api/runs/:id/patch'>) {
  const messages = useMessages();
  const [isSplit] = useSplitView();
  const { comments, addComment, updateComment, removeComments } = usePendingComments(run, diff.repo);
  const hunks = useMemo(
    () =>
      parseDiff(escapeControlCharacters(patch), { nearbySequences: isSplit ? 'zip' : undefined }).flatMap(
        (parsed) => parsed.hunks,
      ),
    [patch, isSplit],
  );
  const tokens = useMemo(
    () => tokenizeHunks(hunks, file.path, oldSource && escapeControlCharacters(oldSource)),
    [hunks, file.path, oldSource],
  );
  const firstChange = hunks[0]?.changes[0];

  const renderGutter = useCallback(
    ({ change, side, renderDefault }: GutterOptions) => {
      if (!run.canFollowUp || side !== (change.type === 'delete' ? 'old' : 'new')) return renderDefault();
      const location =
        side === 'old'
          ? { path: file.oldPath, blob: file.oldBlob, commit: diff.from, line: computeOldLineNumber(change) }
          : { path: file.path, blob: file.newBlob, commit: diff.to, line: computeNewLineNumber(change) };
      const label = (side === 'old' ? messages.review.commentOnRemovedLine : messages.review.commentOnLine)(
        `${location.line}`,
      );
      return (
        <button
          type="button"
          aria-label={label}
          tabIndex={change === firstChange ? 0 : -1}
          onKeyDown={moveFocus}
          onClick={({ shiftKey }: MouseEvent) => addComment(location, shiftKey)}
        >
          {renderDefault()}
        </button>
      );
    },
    [run.canFollowUp, diff.from, diff.to, file, firstChange, messages, addComment],
  );

  const isAnchoredAt = ({ path, blob, line }: PendingComment, change: ChangeData) =>
    path === file.path && blob === file.newBlob
      ? line === computeNewLineNumber(change)
      : path === file.oldPath && blob === file.oldBlob && line === computeOldLineNumber(change);
  const renderComment = (comment: PendingComment) => (
    <CommentBox
      key={comment.id}
      label={messages.review.commentOnLine(formatLines(comment))}
      body={comment.body}
      onChange={(body) => updateComment(comment.id, body)}
      onRemove={() => removeComments([comment])}
    />
  );
  const widgets = hunks
    .flatMap(({ changes }) => changes)
    .map(
      (change) =>
        [getChangeKey(change), comments.filter((comment) => isAnchoredAt(comment, change)).map(renderComment)] as const,
    )
    .filter(([, boxes]) => boxes.length > 0);

  if (hunks.length === 0) return <p className="card-body muted">{messages.review.noLines}</p>;
  return (
    <Diff
      viewType={isSplit && file.status === 'modified' ? 'split' : 'unified'}
      diffType="modify"
      hunks={hunks}
      tokens={tokens}
      widgets={Object.fromEntries(widgets)}
      renderGutter={renderGutter}
    >
      {() =>
        hunks.flatMap((hunk) => [
          <Decoration key={`header ${hunk.content}`}>{hunk.content}</Decoration>,
          <Hunk key={hunk.content} hunk={hunk} />,
        ])
      }
    </Diff>
  );
}

/** A file is one tab stop, and the arrow keys move between its lines. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const offset = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  const buttons = [
    ...(event.currentTarget.closest('table')?.querySelectorAll<HTMLElement>('.diff-gutter button') ?? []),
  ];
  buttons[buttons.indexOf(event.currentTarget) + offset]?.focus();
}
