/** A pattern that matches wherever one of `alternatives` does. */
export const joinPatterns = (alternatives: RegExp[], flags = ''): RegExp =>
  new RegExp(alternatives.map(({ source }) => source).join('|'), flags);
