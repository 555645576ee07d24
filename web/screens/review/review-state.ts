// What the reviewer has done so far. It is stored in the browser, so that it survives a reload.

import { useCallback } from 'react';
import useLocalStorageState from 'use-local-storage-state';
import type { Run } from '../../api/client.ts';
import { createRandomId } from '../../api/random-id.ts';
import { useRunStorage } from '../../hooks.ts';
import type { ChangedFile } from './types.ts';

export interface PendingComment {
  id: string;
  path: string;
  commit: string;
  /** The file's content in `commit`. The comment is shown in any diff that has it on either side. */
  blob: string;
  line: number;
  startLine?: number;
  body: string;
}

export const formatLines = ({ line, startLine }: PendingComment): string =>
  startLine ? `${startLine}-${line}` : `${line}`;

type LineLocation = Pick<PendingComment, 'path' | 'commit' | 'blob' | 'line'>;

export function usePendingComments(run: Run, repo: string) {
  const [comments, setComments] = useRunStorage<PendingComment[]>(run, `comments ${repo}`, []);
  const addComment = useCallback(
    (location: LineLocation, extendsLast: boolean) => setComments((all) => appendComment(all, location, extendsLast)),
    [setComments],
  );
  return {
    comments,
    addComment,
    updateComment: (id: string, body: string) =>
      setComments((all) => all.map((comment) => (comment.id === id ? { ...comment, body } : comment))),
    /** A comment whose body has changed since `removed` was read is kept. */
    removeComments: (removed: PendingComment[]) =>
      setComments((all) =>
        all.filter(({ id, body }) => !removed.some((other) => other.id === id && other.body === body)),
      ),
  };
}

/** With `extendsLast`, the range of the last comment grows to `location` instead, if both are in the same file. */
function appendComment(comments: PendingComment[], location: LineLocation, extendsLast: boolean): PendingComment[] {
  const last = comments.at(-1);
  if (!extendsLast || last?.path !== location.path || last.blob !== location.blob)
    return [...comments.filter(({ body }) => body !== ''), { ...location, id: createRandomId(), body: '' }];
  const lines = [last.startLine ?? last.line, last.line, location.line];
  return comments.with(-1, { ...last, startLine: Math.min(...lines), line: Math.max(...lines) });
}

/** A mark names the file's content, so a file that changes again is no longer viewed. */
export function useViewedMarks(run: Run) {
  const [marks, setMarks] = useRunStorage<Record<string, boolean>>(run, 'viewed', {});
  const getKey = ({ newBlob, path }: ChangedFile) => `${newBlob} ${path}`;
  return {
    isViewed: (file: ChangedFile) => marks[getKey(file)] === true,
    setViewed: (file: ChangedFile, isViewed: boolean) => setMarks((all) => ({ ...all, [getKey(file)]: isViewed })),
  };
}

/** The head of the result when the user last sent a follow-up, or marked the result as reviewed. */
export const useReviewedCommit = (run: Run, repo: string) => useRunStorage<string>(run, `reviewed ${repo}`, '');

export const useSplitView = () => useLocalStorageState('split view', { defaultValue: false });
