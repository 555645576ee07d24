/** Drops the keys whose value is undefined, which would overwrite defaults in a spread. */
export const omitUndefined = <T extends object>(map: T): Partial<T> =>
  Object.fromEntries(Object.entries(map).filter(([, value]) => value !== undefined)) as Partial<T>;
