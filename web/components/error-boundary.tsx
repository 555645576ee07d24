import { Component, type ReactNode } from 'react';
import { ErrorState } from './query-view.tsx';

/** Catches a failed render, such as of a script that an upgrade has replaced. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  override render() {
    const { error } = this.state;
    return error ? <ErrorState error={error} onRetry={() => location.reload()} /> : this.props.children;
  }
}
