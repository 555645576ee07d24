import * as z from 'zod';

/** The settings of a multi-host run. `keeper` is the name of the coordinator, which holds the run record. */
export const ClusterConfig = z.object({ remote: z.string(), lostMs: z.number(), keeper: z.string() });
export type ClusterConfig = z.infer<typeof ClusterConfig>;

/** A remote host, and the capacity that it provides to a run. */
export const Host = z.object({
  name: z.string(),
  /** The Temporal task queue that only this host polls. */
  queue: z.string(),
  /** 0 while the host is unreachable or unusable. */
  slots: z.number(),
  /** The roles whose agents are ready there. */
  roles: z.array(z.string()),
  /** Why it has no slots, or lacks a role. */
  note: z.string().optional(),
  /** The revision of this entry, so that a stale or duplicate update is ignored. */
  turn: z.number(),
});
export type Host = z.infer<typeof Host>;
