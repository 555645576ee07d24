import { join } from 'node:path';
import { expect } from 'vitest';
import { InputError } from '../../src/lib/errors.ts';
import { createTempDirectory } from '../support/files.ts';

export const createTempFile = (name, content) => join(createTempDirectory({ [name]: content }), name);

/** The message of the InputError that `read` must throw. */
export function captureInputError(read) {
  try {
    read();
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    return error.message;
  }
  expect.fail('The input was accepted');
}

export const toWindowsText = (text) => `\uFEFF\n${text}\n\n`.replaceAll('\n', '\r\n');
