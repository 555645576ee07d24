import type { NativeConnection } from '@temporalio/worker';

/** A Temporal server that is ready for use: embedded or external. */
export interface Backend {
  connection: NativeConnection;
  namespace: string;
  address: string;
  ui: string | null;
  /** Whether workflows may set codearmy's search attributes. */
  searchable: boolean;
  serverPid(): number | null;
  stop(): Promise<void>;
}
