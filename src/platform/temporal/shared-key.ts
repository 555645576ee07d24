import { hkdfSync } from 'node:crypto';
import { InputError } from '../../lib/errors.ts';

const MIN_CHARACTERS = 32;

/** Derives the key for `purpose` from CODEARMY_SIGNING_KEY. Undefined if that variable is unset. */
export function deriveSharedKey(purpose: 'sign' | 'name'): Buffer | undefined {
  const secret = process.env.CODEARMY_SIGNING_KEY?.trim();
  if (!secret) return undefined;
  if (secret.length < MIN_CHARACTERS)
    throw new InputError(
      `CODEARMY_SIGNING_KEY must be at least ${MIN_CHARACTERS} characters long. Make one with: openssl rand -hex 32`,
    );
  if (!process.env.TEMPORAL_ADDRESS)
    throw new InputError('CODEARMY_SIGNING_KEY is for hosts that share a Temporal server. Set TEMPORAL_ADDRESS too.');
  return Buffer.from(hkdfSync('sha256', secret, '', purpose, 32));
}
