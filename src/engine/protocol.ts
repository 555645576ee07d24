import type { Control } from './controls.ts';

/** The names and shapes that the service and the workflows agree on. */
export const UPDATE_HOST_SIGNAL = 'updateHost';
export const KIND_ATTRIBUTE = 'CodearmyKind';
export const STATE_ATTRIBUTE = 'CodearmyState';

/** A workflow loads its state from the record, so this is its only input. */
export interface WorkflowInput {
  run: string;
  /** Whether the search attributes are registered on the server. */
  searchable: boolean;
  /** Whether the service shares a key with other hosts. */
  isShared: boolean;
  /** The history length at which the workflow continues as new. */
  historyLimit: number;
  /** Controls to apply before anything else happens. */
  controls: Control[];
}

/** The messages of the `hostRegistry` workflow, and how often each host sends the signal. */
export const HOST_REGISTRY = { signal: 'registerHost', query: 'listHosts', intervalMs: 20_000 };

export interface HostRegistration {
  taskQueue: string;
  /** Changes when the host's service restarts. */
  instanceId: string;
  sentAt: number;
}

/** A call of `activity` on the host that polls `taskQueue`. `id` and `sentAt` let that host reject a replay. */
export interface HostRequest {
  id: string;
  sentAt: number;
  taskQueue: string;
  activity: string;
  input: unknown;
}

/** The failure type that tells a workflow that its state has diverged from the record. */
export const SUPERSEDED = 'Superseded';

/** Far below Temporal's limit of 2 MB, even where each character takes several bytes. */
export const MAX_PAYLOAD_CHARACTERS = 200_000;

/** Whether `value` is the codec's placeholder for a payload that the home's key did not sign. */
export const isUnsigned = (value: unknown): boolean => (value as { unsigned?: unknown } | null)?.unsigned === true;

/** Identifies a run on all hosts and on the remote, and distinguishes it from an earlier run with the same id. */
export const getRunInstanceId = (run: string, { createdAt }: { createdAt: number }): string =>
  `${run}-${createdAt.toString(36)}`;
