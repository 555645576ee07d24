import { useWindowVirtualizer } from '@tanstack/react-virtual';
import { FileCheck } from 'lucide-react';
import { useEffect, useState } from 'react';
import type { Run } from '../../api/client.ts';
import { useApiQuery } from '../../api/queries.ts';
import { EmptyState } from '../../components/empty-state.tsx';
import { QueryView } from '../../components/query-view.tsx';
import { useSearchParam } from '../../hooks.ts';
import { useMessages } from '../../messages/language.tsx';
import { estimateFileHeight, FileCard } from './file-card.tsx';
import { FileTree } from './file-tree.tsx';
import { FollowupList } from './followup-list.tsx';
import { ReviewToolbar } from './review-toolbar.tsx';
import type { ChangedFiles } from './types.ts';

/** The height of the top bar and the toolbar, which stay above the files. */
const STICKY_HEIGHT_PX = 104;

export default function ReviewScreen({ run }: { run: Run }) {
  const { review: labels } = useMessages();
  const [task] = useSearchParam('task');
  const [repo] = useSearchParam('repo');
  const [since] = useSearchParam('since');
  const query = useApiQuery('GET /api/runs/:id/files', { id: run.id, task, repo, since });
  return (
    <QueryView query={query}>
      {(diff) => (
        <>
          <ReviewToolbar run={run} diff={diff} />
          <FollowupList id={run.id} />
          {diff.files.length > 0 ? (
            <FileList run={run} diff={diff} />
          ) : (
            <EmptyState icon={FileCheck} title={labels.empty} />
          )}
        </>
      )}
    </QueryView>
  );
}

/** Only the files near the viewport are fetched and rendered. */
function FileList({ run, diff }: { run: Run; diff: ChangedFiles }) {
  const { files } = diff;
  const [linkedPath, setLinkedPath] = useSearchParam('file');
  const [list, setList] = useState<HTMLElement | null>(null);
  const scrollMargin = list ? list.getBoundingClientRect().top + scrollY : 0;
  const virtualizer = useWindowVirtualizer({
    count: files.length,
    getItemKey: (index) => files[index]?.path ?? index,
    estimateSize: (index) => estimateFileHeight(files[index]),
    overscan: 1,
    gap: 12,
    scrollMargin,
    scrollPaddingStart: STICKY_HEIGHT_PX,
  });
  // A file that loads behind the toolbar must not push the visible one down.
  virtualizer.shouldAdjustScrollPositionOnItemSizeChange = ({ end }) => end <= scrollY + STICKY_HEIGHT_PX;
  const scrollToFile = (path: string | undefined) => {
    const index = files.findIndex((file) => file.path === path);
    if (index >= 0) virtualizer.scrollToIndex(index, { align: 'start' });
  };
  // The URL's file is scrolled to once, when the list mounts.
  useEffect(() => scrollToFile(linkedPath), [list]);
  const currentPath = files[virtualizer.getVirtualItemForOffset(scrollY + STICKY_HEIGHT_PX + 1)?.index ?? 0]?.path;
  const selectFile = (path: string) => {
    setLinkedPath(path);
    scrollToFile(path);
  };
  return (
    <div className="review">
      <FileTree run={run} files={files} currentPath={currentPath} onSelect={selectFile} />
      <div ref={setList} className="virtual-list" style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ key, index, start }) => (
          <div key={key} ref={virtualizer.measureElement} data-index={index} style={{ top: start - scrollMargin }}>
            {files[index] && <FileCard run={run} diff={diff} file={files[index]} />}
          </div>
        ))}
      </div>
    </div>
  );
}
