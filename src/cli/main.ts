import { AppError, type ErrorCode, getErrorMessage } from '../lib/errors.ts';
import { escapeControlCharacters } from '../lib/text.ts';
import { exitOnClosedPipe } from './closed-pipe.ts';
import { program } from './program.ts';
import { printProgress } from './view/wrap.ts';

const EXIT_CODES: Record<ErrorCode, number> = {
  invalid_input: 2,
  invalid_state: 2,
  run_not_found: 2,
  precondition_failed: 1,
  timeout: 1,
};

exitOnClosedPipe();

program
  .parseAsync()
  .catch(async (error) => (await import('./relay.ts')).rejectRemoteRun(error))
  .catch((error) => {
    printProgress(`codearmy: ${escapeControlCharacters(getErrorMessage(error))}`);
    if (process.env.CODEARMY_DEBUG) console.error(error);
    process.exitCode = error instanceof AppError ? EXIT_CODES[error.code] : 1;
  });
