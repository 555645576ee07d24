import type { RunModel } from '../engine/model.ts';
import { batchModel } from './batch/model/index.ts';
import { campaignModel } from './campaign/model/index.ts';
import { loopModel } from './loop/model/index.ts';
import { trialsModel } from './trials/model/index.ts';

/** The workflow-safe registry of the kinds of run. */
export const MODELS: readonly RunModel[] = [campaignModel, loopModel, batchModel, trialsModel];
