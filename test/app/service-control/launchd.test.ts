import { opendirSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { createLaunchdManager } from '../../../src/app/service-control/managers.ts';
import { findPrivacyDenial } from '../../../src/platform/home/protected-directory.ts';
import { stubPlatform } from '../../support/platform.ts';

vi.mock('node:fs', async (importOriginal) => {
  const original = await importOriginal();
  return { ...original, opendirSync: vi.fn(original.opendirSync) };
});

describe('the launchd agent', () => {
  test('is not throttled as a background job', () => {
    expect(createLaunchdManager('codearmy').renderUnit('/start.sh')).toContain(
      '<key>ProcessType</key><string>Interactive</string>',
    );
  });

  test('names the fix for a directory that privacy protection denies, and for no other', () => {
    stubPlatform('darwin');
    expect(['/', '/no/such/directory'].map(findPrivacyDenial)).toEqual([undefined, undefined]);
    vi.mocked(opendirSync).mockImplementationOnce(() => {
      throw Object.assign(new Error('operation not permitted'), { code: 'EPERM' });
    });
    expect(findPrivacyDenial('/Users/a/Documents/app')).toMatch(/Documents\/app.*Full Disk Access.*up --uninstall/);
  });
});
