export const MAX_ID_LENGTH = 64;

/**
 * Returns why `id` is invalid as a directory name or git ref, as a predicate to follow the id; undefined if it is
 * valid.
 */
export function validateId(id: string): string | undefined {
  if (id.length > MAX_ID_LENGTH) return `must be at most ${MAX_ID_LENGTH} characters long`;
  if (!/^[\p{L}\p{N}]/u.test(id)) return 'must start with a letter or digit';
  if (/[^\p{L}\p{M}\p{N}._-]/u.test(id)) return 'may contain only letters, digits, ".", "_" and "-"';
  if (id.includes('..')) return 'must not contain ".."';
  if (/\.(lock)?$/i.test(id)) return 'must not end in "." or ".lock"';
  return undefined;
}

/** Ids that normalize to the same value would share a directory on macOS. */
export const normalizeId = (id: string): string => id.normalize().toLowerCase();
