import type { UseQueryResult } from '@tanstack/react-query';
import { TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { NetworkError } from '../api/client.ts';
import { useMessages } from '../messages/language.tsx';
import { Button } from './button.tsx';
import { EmptyState } from './empty-state.tsx';

interface Props<Data> {
  query: UseQueryResult<Data>;
  children(data: Data): ReactNode;
}

/** Renders the loading and error states of `query`. While the service is down, the last data stays visible. */
export function QueryView<Data>({ query: { data, error, refetch }, children }: Props<Data>) {
  if (data !== undefined && (!error || error instanceof NetworkError)) return children(data);
  return error ? <ErrorState error={error} onRetry={() => refetch()} /> : <LoadingState />;
}

export const LoadingState = () => (
  <div className="skeleton" role="status" aria-label={useMessages().shell.loading}>
    <span />
    <span />
    <span />
  </div>
);

export function ErrorState({ error, onRetry }: { error: Error; onRetry(): void }) {
  const { shell } = useMessages();
  return (
    <EmptyState icon={TriangleAlert} title={shell.failed}>
      <ErrorMessage error={error} />
      <Button onClick={onRetry}>{shell.retry}</Button>
    </EmptyState>
  );
}

export function ErrorMessage({ error }: { error: Error | null }) {
  const { shell } = useMessages();
  if (!error) return null;
  return (
    <p className="notice" data-tone="bad" role="alert">
      {error instanceof NetworkError ? shell.networkError : error.message}
    </p>
  );
}
