import type { RunSpec } from '../engine/spec.ts';
import type { RunKind, RunKinds } from '../runtime/run-kind.ts';
import { batchKind } from './batch/index.ts';
import { campaignKind } from './campaign/index.ts';
import { loopKind } from './loop/index.ts';
import { trialsKind } from './trials/index.ts';

export const KINDS: RunKinds = {
  campaign: campaignKind,
  loop: loopKind,
  batch: batchKind,
  trials: trialsKind,
};

export const getKind = ({ kind }: RunSpec): RunKind => KINDS[kind];
