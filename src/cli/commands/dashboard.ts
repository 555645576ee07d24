import { spawn } from 'node:child_process';
import { startDashboard, stopDashboard } from '../../app/commands/dashboard.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printProgress, printResult } from '../view/wrap.ts';

interface Options {
  json?: boolean;
  stop?: boolean;
}

export async function runDashboardCommand(id: string | undefined, { json, stop }: Options): Promise<void> {
  if (stop) {
    const { stopped } = stopDashboard(createCliContext());
    if (json) return printJson({ stopped });
    return printResult(
      stopped ? 'The dashboard is stopped, and its token is revoked.' : 'The dashboard was not running.',
    );
  }
  const { url, token, loginUrl, loginPage } = await startDashboard(createCliContext(), { id });
  if (json) return printJson({ url, token, login_url: loginUrl });
  console.log(loginUrl);
  printProgress("Keep this link private. Runs that you start or reopen there use this shell's environment.");
  if (process.stdout.isTTY) openInBrowser(loginPage);
}

/** Without a display, `xdg-open` would start a text browser. The printed link is the fallback. */
function openInBrowser(file: string): void {
  const isMacos = process.platform === 'darwin';
  if (!isMacos && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return;
  spawn(isMacos ? 'open' : 'xdg-open', [file], { detached: true, stdio: 'ignore' })
    .on('error', () => printProgress('No browser could be started, so open the link yourself.'))
    .unref();
}
