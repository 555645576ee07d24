// Takes half a second to load, so it is imported dynamically while the server starts.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { getLogger } from '../process/logger.ts';

export { Client } from '@temporalio/client';
export { NativeConnection } from '@temporalio/worker';

const logger = new DefaultLogger('WARN', ({ level, message, meta }) =>
  getLogger()[level === 'ERROR' ? 'error' : 'warn']({ ...meta }, message),
);

// The service handles signals itself: the SDK's shutdown would wait for activities that last hours.
Runtime.install({ logger, shutdownSignals: [] });
