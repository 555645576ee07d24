import { hostname } from 'node:os';
import type * as z from 'zod';
import type { ClusterConfig } from '../engine/hosts/host.ts';
import { InputError } from '../lib/errors.ts';
import { validateId } from '../lib/ids.ts';
import { createObjectSchema, optionalField } from '../lib/schema-fields.ts';
import { createToggleOrMapSchema, durationSchema } from './values.ts';

const DEFAULT_LOST_AFTER = '10m';

export const createHostsSchema = (pathOrUrl: z.ZodType<string>) =>
  createToggleOrMapSchema(
    createObjectSchema({
      remote: pathOrUrl
        .refine(
          (url) => !/^(https?:\/\/[^/]*|\w+:\/\/[^/]*:[^/]*)@/.test(url),
          'must hold no password or token, as every host is told it; give each host an SSH key or a credential helper',
        )
        .describe('Git remote that every host can push to. Its URL must hold no password.'),
      lost_after: optionalField(
        durationSchema.refine((ms) => ms >= 5000, 'must be 5s or more'),
        'How long a host may be unreachable before its steps are reassigned. Set it longer than a reboot.',
        DEFAULT_LOST_AFTER,
      ),
    }),
  ).refine((value) => value !== true, 'needs the URL of a git remote, as `hosts: {remote: URL}`');

export const resolveClusterConfig = (
  input: z.infer<ReturnType<typeof createHostsSchema>> | undefined,
): ClusterConfig | undefined =>
  typeof input === 'object'
    ? {
        remote: input.remote,
        lostMs: input.lost_after ?? durationSchema.parse(DEFAULT_LOST_AFTER),
        keeper: getHostName(),
      }
    : undefined;

/** Running steps on remote hosts depend on the remote that they were given, so only `lost_after` can change. */
export const reviseClusterConfig = (
  old: ClusterConfig | undefined,
  next: ClusterConfig | undefined,
): ClusterConfig | undefined => (old ? { ...old, lostMs: next?.lostMs ?? old.lostMs } : next);

/** The name that identifies this host to other hosts. */
export function getHostName(): string {
  const name = process.env.CODEARMY_HOST || hostname().replace(/\..*/, '');
  const error = validateId(name);
  if (error) throw new InputError(`The host name "${name}" ${error}. Give another in CODEARMY_HOST.`);
  return name;
}
