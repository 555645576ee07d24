import { styleText } from 'node:util';
import type { PhaseStatus } from '../../engine/progress.ts';
import type { RunStatus, TaskStatus } from '../../engine/status.ts';

export type Style = 'bold' | 'dim' | 'green' | 'yellow' | 'red' | 'cyan';
export type Colorizer = (style: Style, text: string) => string;

export const skipColor: Colorizer = (_, text) => text;

/** `hasColors` respects NO_COLOR, FORCE_COLOR and TERM. */
export const createColorizer = (stream: NodeJS.WriteStream): Colorizer =>
  stream.isTTY && stream.hasColors() ? (style, text) => styleText(style, text, { validateStream: false }) : skipColor;

export const STYLE_BY_STATUS: Record<RunStatus | TaskStatus | PhaseStatus, Style> = {
  completed: 'green',
  done: 'green',
  blocked: 'red',
  failed: 'red',
  aborted: 'red',
  pending: 'dim',
  cancelled: 'dim',
  rejected: 'dim',
  set_aside: 'dim',
  paused: 'yellow',
  needs_human: 'yellow',
  waiting: 'yellow',
  planning: 'cyan',
  running: 'cyan',
  executing: 'cyan',
  review_pending: 'cyan',
  merging: 'cyan',
};
