import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';

/** A rebuilt checkout keeps its version number, but the service's bundle `entry` holds a digest of every source file. */
export const computeBuildHash = (entry: string): string => hash('sha256', readFileSync(entry)).slice(0, 16);
