import { existsSync, readFileSync } from 'node:fs';
import { exec } from './exec.ts';

/** Whether any process, of any user, has an established TCP connection whose local port is `port`. */
export async function hasConnectionOnPort(port: number): Promise<boolean> {
  if (process.platform === 'darwin') {
    const { stdout } = await exec({ command: ['/usr/sbin/netstat', '-an', '-p', 'tcp'], cwd: '/', env: {} });
    return new RegExp(`\\.${port} +\\S+ +ESTABLISHED`).test(stdout);
  }
  const established = new RegExp(`:${port.toString(16).padStart(4, '0')} \\w+:\\w+ 01 `, 'i');
  return ['/proc/net/tcp', '/proc/net/tcp6'].some(
    (path) => existsSync(path) && established.test(readFileSync(path, 'utf8')),
  );
}
