import type * as z from 'zod';
import { LOCAL_RESOURCE, PIPELINE_RESOURCE } from '../engine/jobs/job.ts';
import type { Resource } from '../engine/jobs/schema.ts';
import { validateId } from '../lib/ids.ts';
import {
  commandListSchema,
  createEnumSchema,
  createListSchema,
  createObjectSchema,
  createRecordSchema,
  nonEmptyStringSchema,
  optionalField,
  textSchema,
} from '../lib/schema-fields.ts';
import { createCountSchema } from './values.ts';
import { createValidationError, type Source } from './yaml.ts';

/** The `sbatch` options that codearmy controls: the job's name, id, output and environment. */
const RESERVED_SBATCH_OPTIONS =
  /^(-[JoeDWaM]|--(clusters?|job-name|output|error|chdir|wait|wrap|array|test-only|export(-file)?)(=|$))/;

const ResourceLayer = createObjectSchema({
  kind: optionalField(
    createEnumSchema(['local', 'slurm']),
    '`slurm` for a cluster. `local` takes only `setup`, `env` and `capacity`.',
  ),
  ssh: optionalField(
    nonEmptyStringSchema.refine(
      (host) => /^[^-\s]\S*$/.test(host),
      'must be a host, as in "me@login"; options go in ssh_args',
    ),
    "Host or SSH alias of the login node. Default: Slurm's commands run on this machine.",
  ),
  ssh_args: optionalField(createListSchema(textSchema), 'Options for `ssh`, such as `[-p, 2222]`.'),
  workdir: optionalField(
    nonEmptyStringSchema
      .refine((path) => /^(\/|~\/)/.test(path), 'must start with / or ~/, as it is a path on the cluster')
      .refine((path) => !/[%\\\n]/.test(path), 'must not hold %, \\ or a line break'),
    'Required for Slurm: a directory that the login and compute nodes share. Starts with `/` or `~/`.',
  ),
  sbatch_args: optionalField(
    createListSchema(
      nonEmptyStringSchema.refine((arg) => !RESERVED_SBATCH_OPTIONS.test(arg), 'is an option that codearmy controls'),
    ),
    'Options for `sbatch`, except those for the job name, directory, output, environment, arrays and clusters.',
  ),
  setup: optionalField(commandListSchema, "Commands that run first, in the job's shell."),
  env: optionalField(
    createRecordSchema(textSchema).refine(
      (env) => Object.keys(env).every((name) => /^[A-Za-z_]\w*$/.test(name)),
      'has a name that no shell accepts',
    ),
    "Environment variables for the job. They are stored with the run's secrets, not in its record.",
  ),
  capacity: optionalField(
    createCountSchema(1),
    'Pending or running jobs of one run. Default: 1 for `local`, 4 for Slurm.',
  ),
});
type ResourceLayer = z.infer<typeof ResourceLayer>;

export const resourceLayersSchema = createRecordSchema(ResourceLayer);

interface Layer {
  resources?: Record<string, ResourceLayer>;
  source: Source;
}

/** A later layer changes only the keys that it names. `local` is listed only where it is configured. */
export function resolveResources(layers: Layer[], previous: Record<string, Resource> = {}): Record<string, Resource> {
  const resources = new Map(Object.entries(previous));
  for (const { resources: resourceLayers = {}, source } of layers) {
    for (const [name, layer] of Object.entries(resourceLayers)) {
      const resource = mergeResource(name, resources.get(name), layer);
      if (typeof resource === 'string')
        throw createValidationError(source, [{ path: ['resources', name], message: resource }]);
      resources.set(name, resource);
    }
  }
  return Object.fromEntries(resources);
}

/** Returns the merged resource, or a validation error. */
function mergeResource(name: string, old: Resource | undefined, layer: ResourceLayer): Resource | string {
  const nameError = name === PIPELINE_RESOURCE ? 'is reserved' : validateId(name);
  if (nameError) return `the name ${nameError}`;
  const shared = {
    capacity: layer.capacity ?? old?.capacity ?? (name === LOCAL_RESOURCE ? 1 : 4),
    setup: layer.setup ?? old?.setup ?? [],
    env: { ...old?.env, ...layer.env },
  };
  if (name === LOCAL_RESOURCE) {
    const isCluster = layer.kind === 'slurm' || (layer.ssh ?? layer.ssh_args ?? layer.workdir ?? layer.sbatch_args);
    return isCluster ? 'is this machine, and takes only capacity, setup and env' : { kind: 'local', ...shared };
  }
  const cluster = old?.kind === 'slurm' ? old : undefined;
  const workdir = layer.workdir ?? cluster?.workdir;
  if ((layer.kind ?? cluster?.kind) !== 'slurm') return 'needs "kind: slurm"; this machine is the resource "local"';
  if (!workdir) return 'needs a "workdir" that both the login node and the compute nodes can write to';
  return {
    kind: 'slurm',
    ...shared,
    workdir,
    ssh: layer.ssh ?? cluster?.ssh,
    sshArgs: layer.ssh_args ?? cluster?.sshArgs ?? [],
    sbatchArgs: layer.sbatch_args ?? cluster?.sbatchArgs ?? [],
  };
}
