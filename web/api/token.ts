// The page's half of src/api/http/credentials.ts.
const STORAGE_KEY = 'token';

let reconnectKey: string | undefined;

export const saveToken = (token: string): void => localStorage.setItem(STORAGE_KEY, token);

/** Moves a login link's token from the address bar to the storage. Returns whether there was one. */
export function adoptTokenFromUrl(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return false;
  saveToken(token);
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

/** Sends the stored token. If a restart of the service has replaced it, derives the new one and sends again. */
export async function fetchWithToken(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const sendRequest = (token: string) =>
    fetch(url, { ...init, headers: { ...init.headers, Authorization: `Bearer ${token}` } });
  const response = await sendRequest(localStorage.getItem(STORAGE_KEY) ?? '');
  const nonce = response.headers.get('WWW-Authenticate')?.match(/nonce="(\w+)"/)?.[1];
  // Web Crypto is unavailable over plain HTTP to another machine.
  if (!nonce || !reconnectKey || !crypto.subtle) return response;
  const token = await deriveToken(reconnectKey, nonce);
  const retryResponse = await sendRequest(token);
  if (retryResponse.status !== 401) saveToken(token);
  return retryResponse;
}

/** A failure keeps the previous key. */
export async function loadReconnectKey(): Promise<void> {
  const body = await fetchWithToken('/api/reconnect-key')
    .then((response) => response.json())
    .catch(() => undefined);
  reconnectKey = body?.reconnectKey ?? reconnectKey;
}

async function deriveToken(key: string, nonce: string): Promise<string> {
  const encoder = new TextEncoder();
  const algorithm = { name: 'HMAC', hash: 'SHA-256' };
  const hmacKey = await crypto.subtle.importKey('raw', encoder.encode(key), algorithm, false, ['sign']);
  const signature = await crypto.subtle.sign(algorithm, hmacKey, encoder.encode(nonce));
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, '0')).join('');
}
