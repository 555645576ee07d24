import { fileURLToPath } from 'node:url';

/** The bundle of `bridge/main.ts`. */
export const BRIDGE_FILE = fileURLToPath(new URL('acp-bridge.js', import.meta.url));
