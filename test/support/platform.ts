import { onTestFinished } from 'vitest';

/** Sets `process.platform` until the end of the test. */
export function stubPlatform(platform: NodeJS.Platform): void {
  const original = process.platform;
  Object.defineProperty(process, 'platform', { value: platform });
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: original }));
}
