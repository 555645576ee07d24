import prettyMs from 'pretty-ms';

export const formatDuration = (ms: number): string =>
  ms < 1000 ? '0s' : prettyMs(ms, { secondsDecimalDigits: 0, unitCount: 2 });
