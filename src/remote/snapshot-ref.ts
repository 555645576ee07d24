import * as z from 'zod';
import { Host } from '../engine/hosts/host.ts';
import { commitHashSchema } from '../lib/schema-fields.ts';

/** Unique even among runs with the same id, and valid as a component of a path or a ref. */
export const RunInstanceId = z.string().regex(/^[\p{L}\p{N}][^/]*$/u);

/**
 * Locates the snapshot of a run at event `seq`. It is signed, so the remote need not be trusted. Each host stores it,
 * so its keys cannot be renamed.
 */
export const RunSnapshotRef = z.object({
  visitor: RunInstanceId,
  /** The coordinator's task queue, and the run's workflow there. */
  keeper: z.object({ queue: z.string(), workflowId: z.string(), run: z.string() }),
  remote: z.string(),
  seq: z.number(),
  /** One commit for each repository, whose ancestors are all that a step can need. The first one's tree is the record. */
  carriers: z.tuple(
    [z.object({ repo: z.string(), commit: commitHashSchema })],
    z.object({ repo: z.string(), commit: commitHashSchema }),
  ),
});
export type RunSnapshotRef = z.infer<typeof RunSnapshotRef>;

/** The response to a join request. */
export const HostCapabilities = Host.pick({ slots: true, roles: true, note: true });
export type HostCapabilities = z.infer<typeof HostCapabilities>;

/** The directories that reports and settings name, whose paths differ between hosts. */
export const PathPrefixes = z.object({ steps: z.string(), record: z.string() });
export type PathPrefixes = z.infer<typeof PathPrefixes>;
