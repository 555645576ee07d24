import { exec } from './exec.ts';

// In a non-UTF-8 locale, ps corrupts non-ASCII characters.
const UTF8_LOCALE = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';

/** The arguments of `pid` joined by spaces, or undefined if it has exited. Callers use it to detect pid reuse. */
export async function readCommandLine(pid: number): Promise<string | undefined> {
  const { code, stdout, stderr } = await exec({
    command: ['ps', '-ww', '-o', 'stat=', '-o', 'args=', '-p', String(pid)],
    cwd: '/',
    env: { PATH: `/bin:/usr/bin:${process.env.PATH}`, LC_ALL: UTF8_LOCALE },
  });
  // A failure of ps must not be reported as an exited process, or its work would be started twice.
  if (code === 1 && !stderr) return undefined;
  if (code !== 0) throw new Error(`ps could not look up process ${pid}: ${stderr.trim() || `exit ${code}`}`);
  return /^\s*[^Z\s]\S*\s+(.*)/.exec(stdout)?.[1];
}
