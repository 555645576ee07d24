import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import type { OmittedCheck } from '../../../engine/spec.ts';
import type { RepoFiles } from '../../repo-files.ts';
import { normalizeLineEndings } from '../../text-file.ts';

export interface CiStep {
  name?: string;
  /** A shell script or, with an `omissionReason`, the name of what was not read. */
  script: string;
  /** The working directory. If unset, the step continues in the shell of the previous one. */
  directory?: string;
  /** Why the step must not run, whatever its commands are. */
  omissionReason?: OmittedCheck['reason'];
}

export type CiJob = CiStep[];

/** Matches the name of a job or a stage that delivers the product. */
export const DELIVERY_NAME = /deploy|publish|release|\bpages\b/i;

export const createUnreadJob = (name: string, omissionReason: CiStep['omissionReason'] = 'unreadable'): CiJob => [
  { script: name, directory: '.', omissionReason },
];

export const mappingSchema = z.record(z.string(), z.unknown());

/** The last document of the YAML file at `path`. Undefined if it is invalid or not a mapping. */
export async function readMapping(files: RepoFiles, path: string): Promise<Record<string, unknown> | undefined> {
  const documents = parseAllDocuments(normalizeLineEndings(await files.read(path)), {
    logLevel: 'silent',
    merge: true,
    uniqueKeys: false,
    customTags: [{ tag: '!reference', collection: 'seq', resolve: (keys) => ({ reference: keys.toJSON() }) }],
  });
  try {
    if (documents.some(({ errors }) => errors.length > 0)) return undefined;
    const value = documents.map((document) => document.toJS({ maxAliasCount: 1000 })).findLast(Boolean);
    // Throws for an alias that contains itself.
    JSON.stringify(value);
    return mappingSchema.parse(value);
  } catch {
    return undefined;
  }
}
