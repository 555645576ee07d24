import { useEffect, useRef, useState } from 'react';
import useLocalStorageState from 'use-local-storage-state';
import { useSearchParams } from 'wouter';
import type { Run } from './api/client.ts';

/** State that is kept in the URL's query, so that a link or a reload restores it. */
export function useSearchParam(name: string): [string | undefined, (value: string | undefined) => void] {
  const [params, setParams] = useSearchParams();
  const setValue = (value: string | undefined) => {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  };
  return [params.get(name) ?? undefined, setValue];
}

/** The current time. The component renders again every `intervalMs`. */
export function useNow(intervalMs: number): number {
  const [, setTickCount] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTickCount((count) => count + 1), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return Date.now();
}

/** Drops calls while `action` is running. A button is disabled only by the next render, which a double click can precede. */
export function useExclusiveAction<Input>(action: (input: Input) => Promise<unknown>): (input: Input) => void {
  const isRunningRef = useRef(false);
  const release = () => {
    isRunningRef.current = false;
  };
  return (input) => {
    if (isRunningRef.current) return;
    isRunningRef.current = true;
    // The caller renders the error of its mutation.
    action(input).then(release, release);
  };
}

export function useDocumentTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · codearmy`;
  }, [title]);
}

/** State that the browser stores for one run. The key includes the creation time, because an id can be reused. */
export const useRunStorage = <Value>(run: Run, name: string, defaultValue: Value) =>
  useLocalStorageState<Value>(`${run.id} ${run.createdAt} ${name}`, { defaultValue });
