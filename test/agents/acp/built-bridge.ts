// Replaces src/agents/acp/bridge-file.ts, whose path is relative to the bundles in dist/.
import { fileURLToPath } from 'node:url';

export const BRIDGE_FILE = fileURLToPath(new URL('../../../dist/acp-bridge.js', import.meta.url));
