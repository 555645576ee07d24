import { userInfo } from 'node:os';
import type { CallerContext } from '../app/context.ts';
import { getHomePaths } from '../platform/home/paths.ts';
import { printProgress } from './view/wrap.ts';

export const createCliContext = (onProgress = printProgress, signal?: AbortSignal): CallerContext => ({
  home: getHomePaths(),
  env: process.env,
  // Getters, because these throw in a deleted directory and for a uid with no account, where most commands still work.
  get cwd() {
    return process.cwd();
  },
  get user() {
    return userInfo().username;
  },
  via: 'cli',
  onProgress,
  signal,
});
