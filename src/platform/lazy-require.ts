import { createRequire } from 'node:module';

/** Loads a package on first use. A static import would add to the start-up time of every command. */
export const lazyRequire = createRequire(import.meta.url);
