import { useVirtualizer } from '@tanstack/react-virtual';
import { Check, ChevronDown, ChevronRight, File, FileMinus, FilePlus } from 'lucide-react';
import { useMemo, useRef, useState } from 'react';
import { escapeControlCharacters } from '../../../src/lib/text.ts';
import type { Run } from '../../api/client.ts';
import { useMessages } from '../../messages/language.tsx';
import { useViewedMarks } from './review-state.ts';
import type { ChangedFile } from './types.ts';

const ROW_HEIGHT_PX = 28;
const INDENT_PX = 14;
const STATUS_ICONS = {
  added: <FilePlus color="var(--good)" />,
  deleted: <FileMinus color="var(--bad)" />,
  modified: <File />,
};

interface Props {
  run: Run;
  files: ChangedFile[];
  currentPath?: string;
  onSelect(path: string): void;
}

/** The path of a directory ends with a slash, and it has no `file`. */
type TreeRow = { path: string; name: string; depth: number; file?: ChangedFile };

export function FileTree({ run, files, currentPath, onSelect }: Props) {
  const { review: labels } = useMessages();
  const { isViewed } = useViewedMarks(run);
  const [collapsedPaths, setCollapsedPaths] = useState<string[]>([]);
  const rows = useMemo(() => listRows(files, collapsedPaths), [files, collapsedPaths]);
  const scrollerRef = useRef<HTMLElement>(null);
  const virtualizer = useVirtualizer({
    count: rows.length,
    getScrollElement: () => scrollerRef.current,
    estimateSize: () => ROW_HEIGHT_PX,
    overscan: 10,
  });
  const toggleDirectory = (path: string) =>
    setCollapsedPaths((paths) => (paths.includes(path) ? paths.filter((other) => other !== path) : [...paths, path]));
  const renderRow = ({ path, name, depth, file }: TreeRow, top: number) => {
    const isExpanded = !collapsedPaths.includes(path);
    return (
      <button
        key={path}
        type="button"
        title={escapeControlCharacters(path)}
        style={{ top, height: ROW_HEIGHT_PX, paddingLeft: 8 + depth * INDENT_PX }}
        aria-current={path === currentPath || undefined}
        aria-expanded={file ? undefined : isExpanded}
        onClick={() => (file ? onSelect(path) : toggleDirectory(path))}
      >
        {file ? STATUS_ICONS[file.status] : isExpanded ? <ChevronDown /> : <ChevronRight />}
        <span className="truncate spacer">{escapeControlCharacters(name)}</span>
        {file && isViewed(file) && <Check role="img" aria-label={labels.viewed} color="var(--good)" />}
      </button>
    );
  };
  return (
    <nav ref={scrollerRef} className="file-tree card" aria-label={labels.files}>
      <div className="virtual-list" style={{ height: virtualizer.getTotalSize() }}>
        {virtualizer.getVirtualItems().map(({ index, start }) => rows[index] && renderRow(rows[index], start))}
      </div>
    </nav>
  );
}

/** `files` are sorted by path, so each directory's contents are contiguous. */
function listRows(files: ChangedFile[], collapsedPaths: string[]): TreeRow[] {
  const rows = new Map<string, TreeRow>();
  for (const file of files) {
    const names = file.path.split('/');
    for (const [depth, name] of names.entries()) {
      const isFile = depth === names.length - 1;
      const path = isFile ? file.path : `${names.slice(0, depth + 1).join('/')}/`;
      rows.set(path, { path, name, depth, file: isFile ? file : undefined });
      if (collapsedPaths.includes(path)) break;
    }
  }
  return [...rows.values()];
}
