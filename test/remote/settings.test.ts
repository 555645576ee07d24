import { expect, onTestFinished, test, vi } from 'vitest';
import { loadSettings } from '../../src/config/config.ts';
import { KINDS } from '../../src/kinds/index.ts';
import { deriveSharedKey } from '../../src/platform/temporal/shared-key.ts';
import { createTempFile } from '../config/files.ts';

function loadHostsSetting(project: string, home = '') {
  const projectFile = { path: createTempFile('codearmy.yaml', project), required: true };
  return loadSettings({
    kinds: KINDS,
    homeFile: createTempFile('config.yaml', home),
    projectFile,
    flags: {},
    objective: 'Go',
  }).config.hosts;
}

test('hosts.remote must contain no password, and a repository can disable hosts', () => {
  const home = 'hosts: {remote: "ssh://git@example.invalid/a.git"}';
  expect(loadHostsSetting('', home)).toMatchObject({ remote: 'ssh://git@example.invalid/a.git', lostMs: 600_000 });
  expect(loadHostsSetting('hosts: false', home)).toBeUndefined();
  expect(() => loadHostsSetting('hosts: {remote: "https://token@example.invalid/a.git"}')).toThrow(
    'must hold no password',
  );
  expect(() => loadHostsSetting('hosts: {remote: /a, lost_after: 1s}')).toThrow('must be 5s or more');
  expect(() => loadHostsSetting('hosts: true')).toThrow('needs the URL of a git remote');
});

test('a shared key must be long, and needs a shared server', () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('TEMPORAL_ADDRESS', '');
  vi.stubEnv('CODEARMY_SIGNING_KEY', 'short');
  expect(() => deriveSharedKey('sign')).toThrow('at least 32 characters');
  vi.stubEnv('CODEARMY_SIGNING_KEY', 'long'.repeat(8));
  expect(() => deriveSharedKey('sign')).toThrow('Set TEMPORAL_ADDRESS too');
});
