import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { getErrorCode } from '../../lib/errors.ts';

/** The process has exited, is a kernel thread, or belongs to another user. `ps` shows no environment for these either. */
const UNREADABLE_CODES = ['ENOENT', 'ESRCH', 'EACCES', 'EPERM'];

/**
 * The values of the environment variable `name` in all processes, at a fraction of the cost of `ps`. Undefined where
 * `/proc` cannot answer.
 */
export function listVariableValues(name: string): string[] | undefined {
  if (process.platform !== 'linux') return undefined;
  const pattern = new RegExp(`(?<=${name}=)[^\\0]*`, 'g');
  try {
    const pids = readdirSync('/proc').filter((entry) => /^\d+$/.test(entry) && isInspectable(entry));
    return pids.length > 0 ? pids.flatMap((pid) => readEnviron(pid).match(pattern) ?? []) : undefined;
  } catch {
    return undefined;
  }
}

/** False for a kernel thread or another user's process. Failing to read each of those takes most of a scan's time. */
const isInspectable = (pid: string): boolean => existsSync(`/proc/${pid}/exe`);

function readEnviron(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'utf8');
  } catch (error) {
    if (UNREADABLE_CODES.includes(getErrorCode(error) ?? '')) return '';
    throw error;
  }
}
