import { InputError } from './lib/errors.ts';
import { getHomePaths } from './platform/home/paths.ts';
import { getLogger } from './platform/process/logger.ts';
import { runService } from './service/serve.ts';

runService(getHomePaths(), () => import('./cli/operations.ts')).catch((error) => {
  getLogger().fatal({ error }, 'The service failed');
  process.exit(error instanceof InputError ? 2 : 1);
});
