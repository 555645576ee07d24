import * as z from 'zod';

const BaseResource = z.object({
  capacity: z.number(),
  setup: z.array(z.string()),
  /** May contain credentials, so it is empty in the record and stored with the run's secrets. */
  env: z.record(z.string(), z.string()),
});

export const Cluster = BaseResource.extend({
  kind: z.literal('slurm'),
  /** Unset if the Slurm commands run on this machine. */
  ssh: z.string().optional(),
  sshArgs: z.array(z.string()),
  workdir: z.string(),
  sbatchArgs: z.array(z.string()),
});
export type Cluster = z.infer<typeof Cluster>;

/** An execution target for jobs. */
export const Resource = z.discriminatedUnion('kind', [BaseResource.extend({ kind: z.literal('local') }), Cluster]);
export type Resource = z.infer<typeof Resource>;

/** A request to run a job. The command is not in the events: it comes from an agent's reply or from the kind of run. */
export const JobRequest = z.object({
  resource: z.string(),
  /** Each is checked out in a directory. The command starts in the first, and the others are at `../<name>`. */
  trees: z.array(z.object({ name: z.string(), repo: z.string(), commit: z.string() })),
  /** The task that waits for it. Unset for a job of the run itself. */
  task: z.string().optional(),
  /** The key of the step in which an agent requested the job. */
  askedIn: z.string().optional(),
  /** Lets the kind of run distinguish its jobs. */
  purpose: z.string().optional(),
  /** On this machine, it overlaps no other exclusive job, and none of the run's checks or jobs. */
  exclusive: z.boolean().optional(),
});
export type JobRequest = z.infer<typeof JobRequest>;

export const JobStep = JobRequest.extend({ id: z.string(), act: z.enum(['submit', 'look', 'cancel']) });
export type JobStep = z.infer<typeof JobStep>;

/** A job's status as its resource reported it. `queued` is not yet submitted; `pending` is in the resource's queue. */
export const JobStatus = z.object({
  state: z.enum(['queued', 'pending', 'running', 'succeeded', 'failed', 'cancelled', 'lost', 'rejected']),
  exit: z.number().optional(),
  /** How long it has run. */
  ms: z.number().optional(),
  node: z.string().optional(),
  /** The resource's identifier for the job, such as the Slurm job id. */
  ref: z.string().optional(),
  /** It stays pending until a person releases it, or its partition. */
  isHeld: z.boolean().optional(),
  note: z.string().optional(),
});
export type JobStatus = z.infer<typeof JobStatus>;
