import { opendirSync } from 'node:fs';
import { getErrorCode } from '../../lib/errors.ts';

/**
 * Why macOS denies this process access to `directory`, with the fix; or undefined if it does not. A launchd agent has
 * none of the terminal's grants for Documents, Desktop, Downloads, iCloud Drive and external volumes.
 */
export function findPrivacyDenial(directory: string): string | undefined {
  if (process.platform !== 'darwin') return undefined;
  try {
    opendirSync(directory).closeSync();
    return undefined;
  } catch (error) {
    if (getErrorCode(error) !== 'EPERM') return undefined;
    return (
      `macOS's privacy protection denies the service access to ${directory}. Give ${process.execPath} Full Disk ` +
      "Access in System Settings, or run `codearmy up --uninstall` so that the service has your terminal's access."
    );
  }
}
