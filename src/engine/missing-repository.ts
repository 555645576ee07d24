import type { RunState } from './state.ts';

const MOVE_HINT = /no longer exists\. If it has moved, put `repos: /;

export const formatMissingRepository = (name: string, source: string): string =>
  `${source} no longer exists. If it has moved, put \`repos: { ${name}: NEW_PATH }\` in FILE for \`resume --config\`.`;

/** Whether a step failed with that message. The event of a step that threw records only its message. */
export const isRepositoryMissing = ({ hold, repos }: RunState): boolean =>
  [hold, ...Object.values(repos).map((repo) => repo.publishError)].some((error) => MOVE_HINT.test(error?.note ?? ''));
