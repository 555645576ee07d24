import type { ForgeId } from '../../engine/forges.ts';
import type { ForgeProvider } from './forge.ts';
import { github } from './github/index.ts';
import { gitlab } from './gitlab/index.ts';

export const FORGE_PROVIDERS: Record<ForgeId, ForgeProvider> = { gitlab, github };
