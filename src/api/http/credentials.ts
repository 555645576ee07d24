// While the service is down, another process can listen on its port and receive a page's token. So each start has a new
// token. An open page derives it from a key that it holds only in memory, and never sends.
import { createHmac, randomBytes } from 'node:crypto';

export interface Credentials {
  reconnectKey: string;
  /** Public, and new at each start of the service. */
  nonce: string;
  token: string;
}

export const createRandomHex = (): string => randomBytes(32).toString('hex');

export const deriveCredentials = (reconnectKey: string, nonce: string): Credentials => ({
  reconnectKey,
  nonce,
  token: createHmac('sha256', reconnectKey).update(nonce).digest('hex'),
});
