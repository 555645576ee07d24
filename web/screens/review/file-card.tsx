import { keepPreviousData } from '@tanstack/react-query';
import { UnfoldVertical } from 'lucide-react';
import { type ChangeEvent, memo, useState } from 'react';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import { useApiQuery } from '../../api/queries.ts';
import { Button } from '../../components/button.tsx';
import { Checkbox } from '../../components/form.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useMessages } from '../../messages/language.tsx';
import { DiffTable } from './diff-table.tsx';
import { useViewedMarks } from './review-state.ts';
import type { ChangedFile, FileProps } from './types.ts';

/** A longer diff is loaded only on request. */
const MAX_EAGER_LINE_COUNT = 1500;
const LINE_HEIGHT_PX = 20;
const HEADER_HEIGHT_PX = 42;
/** The typical number of unchanged lines around a file's changes. */
const CONTEXT_LINE_COUNT = 8;

const countChangedLines = ({ additions, deletions }: ChangedFile) => additions + deletions;

export function estimateFileHeight(file: ChangedFile | undefined): number {
  const lineCount = file && countChangedLines(file) <= MAX_EAGER_LINE_COUNT ? countChangedLines(file) : 0;
  return HEADER_HEIGHT_PX + (lineCount + CONTEXT_LINE_COUNT) * LINE_HEIGHT_PX;
}

export const FileCard = memo(({ run, diff, file }: FileProps) => {
  const { review: labels } = useMessages();
  const { isViewed, setViewed } = useViewedMarks(run);
  const [isRequested, setIsRequested] = useState(countChangedLines(file) <= MAX_EAGER_LINE_COUNT);
  const [isWholeFile, setIsWholeFile] = useState(false);
  const { path, oldPath } = file;
  const isLoaded = isRequested && !isViewed(file);
  const input = {
    id: run.id,
    repo: diff.repo,
    from: diff.from,
    to: diff.to,
    path,
    oldPath,
    context: isWholeFile ? ('file' as const) : undefined,
  };
  const query = useApiQuery('GET /api/runs/:id/patch', input, {
    enabled: isLoaded,
    staleTime: 'static',
    placeholderData: keepPreviousData,
  });
  const toggleViewed = ({ target }: ChangeEvent<HTMLInputElement>) => {
    // A card that starts above the viewport would collapse out of view.
    const card = target.closest('section');
    if (card && card.getBoundingClientRect().top < 0) card.scrollIntoView();
    setViewed(file, target.checked);
  };
  const name = escapeControlCharacters(oldPath === path ? path : `${oldPath} → ${path}`);
  return (
    <section className="card file-card" aria-label={name}>
      <header>
        <code className="text">{name}</code>
        <LineCounts additions={file.additions} deletions={file.deletions} />
        <span className="spacer" />
        {file.status === 'modified' && (
          <Button
            variant="quiet"
            icon={UnfoldVertical}
            aria-label={labels.wholeFile}
            title={labels.wholeFile}
            aria-pressed={isWholeFile}
            onClick={() => setIsWholeFile(!isWholeFile)}
          />
        )}
        <Checkbox label={labels.viewed} checked={isViewed(file)} onChange={toggleViewed} />
      </header>
      {isLoaded && (
        <div style={{ minHeight: query.isPending ? estimateFileHeight(file) - HEADER_HEIGHT_PX : undefined }}>
          <QueryView query={query}>
            {(content) => <DiffTable run={run} diff={diff} file={file} {...content} />}
          </QueryView>
          {query.data?.isTruncated && <p className="card-body muted">{labels.truncated}</p>}
        </div>
      )}
      {!isRequested && !isViewed(file) && (
        <div className="card-body">
          <Button onClick={() => setIsRequested(true)}>{labels.loadLargeDiff}</Button>
        </div>
      )}
    </section>
  );
});

export const LineCounts = ({ additions, deletions }: Pick<ChangedFile, 'additions' | 'deletions'>) => (
  <span className="line-counts">
    <span data-tone="good">+{additions}</span> <span data-tone="bad">−{deletions}</span>
  </span>
);
