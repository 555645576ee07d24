import { readFileSync, statSync } from 'node:fs';
import { getErrorCode, getErrorMessage, InputError } from '../lib/errors.ts';
import type { Source } from './yaml.ts';

const READ_ERROR_MESSAGES: Record<string, string> = {
  ENOENT: 'no such file; check the path',
  EISDIR: 'is a directory; name a file',
  EACCES: 'cannot be read; check its permissions',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'is not UTF-8 text (it may be UTF-16 or GBK); save it as UTF-8',
};

/** A file for `parseYaml`, which applies the same limit to its expanded size. */
export const readSource = (file: string, maxMegabytes: number): Source => ({
  name: file,
  text: readText(file, maxMegabytes),
  maxMegabytes,
});

export function readText(file: string, maxMegabytes: number): string {
  const assertWithinLimit = (bytes: number) => {
    if (bytes > maxMegabytes * 2 ** 20) throw new Error(`is larger than the limit of ${maxMegabytes} MB; shorten it`);
  };
  try {
    assertWithinLimit(statSync(file).size);
    const bytes = readFileSync(file);
    // A pipe has no size until it is read.
    assertWithinLimit(bytes.length);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    if (text.includes('\0')) throw new Error(READ_ERROR_MESSAGES.ERR_ENCODING_INVALID_ENCODED_DATA);
    return normalizeLineEndings(text);
  } catch (error) {
    throw new InputError(`${file}: ${READ_ERROR_MESSAGES[getErrorCode(error) ?? ''] ?? getErrorMessage(error)}`);
  }
}

export const normalizeLineEndings = (text: string): string => text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
