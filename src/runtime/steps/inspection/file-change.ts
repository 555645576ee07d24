import type { Finding } from '../../../engine/inspection.ts';
import type { Change } from '../../../engine/step-report.ts';

/** One changed file. `before` is unset for an added file, and `after` for a deleted one. */
export interface FileChange {
  path: string;
  before?: string;
  after?: string;
}

export type RuleFinding = Omit<Finding, 'digest'>;

/** Removes the lines that are commented out, so that such code counts as deleted. Build constraints stay. */
export const stripComments = (text: string): string =>
  text
    .replace(/^[ \t]*(?:\/\*[\s\S]*?\*\/|("""|''')[\s\S]*?\1|=begin[\s\S]*?^=end)/gm, '')
    .replace(/^[ \t]*(?:\/\/(?!go:build| \+build)|#(?![[!]|if 0)).*\n?/gm, '');

export const splitTrimmedLines = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);

export interface InspectedDiff {
  base: string;
  commit: string;
  changes: Change[];
}
