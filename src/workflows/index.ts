// Each export is a workflow type. A run's workflow type is the name of its kind.

export { batch } from './batch.ts';
export { callHost } from './call-host.ts';
export { campaign } from './campaign.ts';
export { hostRegistry } from './host-registry.ts';
export { loop } from './loop.ts';
export { trials } from './trials.ts';
