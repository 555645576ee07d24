import { isContainedPath } from '../../../lib/schema-fields.ts';

/** Returns an error, worded to follow `path` in a sentence, if `path` is not a valid repository file path. */
export function validateOutputPath(path: string): string | undefined {
  const parts = path.split('/');
  if (!isContainedPath(path) || /^[a-z]:/i.test(path)) return 'is outside the repository';
  if (/[\p{Cc}\\]/u.test(path)) return 'holds a backslash or a control character';
  if (parts.some((part) => part === '' || part === '.')) return 'has an empty part';
  if (parts.some((part) => /^\.git[. ]*$/i.test(part))) return 'is inside .git';
  if (parts.some((part) => new TextEncoder().encode(part).length > 255)) return 'has a part that is too long';
  // Gate commands receive `path` as an argument.
  return path.startsWith('-') ? 'starts with "-"' : undefined;
}
