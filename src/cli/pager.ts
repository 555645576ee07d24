import { spawnSync } from 'node:child_process';

/** A shell's exit codes for a command that it cannot execute or find. */
const LAUNCH_FAILURE_CODES = [126, 127];

/** Shows `text`, which must be escaped already, in the pager that git uses. Without a terminal or a pager, prints it. */
export function printWithPager(text: string): void {
  const pager =
    text && process.stdout.isTTY && spawnSync('git', ['var', 'GIT_PAGER'], { encoding: 'utf8' }).stdout?.trim();
  if (!pager || !runPager(pager, text)) process.stdout.write(text);
}

/** Returns whether `pager` could be started. */
function runPager(pager: string, text: string): boolean {
  // Ctrl-C belongs to the pager. The environment has git's defaults, with which a short text needs no key press.
  process.on('SIGINT', () => {});
  const { status } = spawnSync(pager, {
    shell: true,
    input: text,
    stdio: ['pipe', 'inherit', 'inherit'],
    env: { LESS: 'FRX', LV: '-c', ...process.env },
  });
  return !LAUNCH_FAILURE_CODES.includes(status ?? 0);
}
