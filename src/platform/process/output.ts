import { statSync } from 'node:fs';
import { open } from 'node:fs/promises';

const CHUNK_BYTES = 1 << 20;

/** The head and tail of `file`, `maxBytes` in total, without reading the rest. */
export async function readFileExcerpt(file: string, maxBytes: number): Promise<string> {
  const handle = await open(file);
  try {
    const { size } = await handle.stat();
    const readRange = async (position: number, length: number) =>
      (await handle.read(Buffer.alloc(length), 0, length, position)).buffer.toString();
    if (size <= maxBytes) return await readRange(0, size);
    // Failures are usually explained at the end.
    const headBytes = Math.floor(maxBytes / 4);
    const tailBytes = maxBytes - headBytes;
    return `${await readRange(0, headBytes)}\n[… ${size - maxBytes} bytes left out …]\n${await readRange(size - tailBytes, tailBytes)}`;
  } finally {
    await handle.close();
  }
}

/** Overwrites each of `secrets` in place and in chunks, so a crash loses no output and memory use is constant. */
export async function maskSecrets(file: string, secrets: string[]): Promise<void> {
  if (secrets.length === 0 || statSync(file).size === 0) return;
  const overlap = Math.max(...secrets.map((secret) => Buffer.byteLength(secret)));
  const handle = await open(file, 'r+');
  try {
    const { size } = await handle.stat();
    const buffer = Buffer.allocUnsafe(Math.min(size, CHUNK_BYTES + overlap));
    for (let start = 0; start < size; start += CHUNK_BYTES) {
      const chunk = buffer.subarray(0, (await handle.read(buffer, 0, buffer.length, start)).bytesRead);
      if (maskBuffer(chunk, secrets)) await handle.write(chunk, 0, chunk.length, start);
    }
  } finally {
    await handle.close();
  }
}

/** Overwrites each of `secrets` in `bytes`. Returns whether any was found. */
export function maskBuffer(bytes: Buffer, secrets: string[]): boolean {
  const found = secrets.map((secret) => Buffer.from(secret)).filter((needle) => bytes.includes(needle));
  for (const needle of found) {
    for (let offset = bytes.indexOf(needle); offset >= 0; offset = bytes.indexOf(needle, offset + needle.length)) {
      bytes.fill('*', offset, offset + needle.length);
    }
  }
  return found.length > 0;
}
