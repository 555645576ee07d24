import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCredentialFile } from '../../src/store/credential-files.ts';
import { createGitEnvironment } from '../platform/git/repos.ts';
import { writeFiles } from '../support/files.ts';

const SECRET = 'dummy-S3cret-value';
const KEY_LINE = 'ZHVtbXk1'.repeat(8);
const formatKey = (...lines) => `-----BEGIN PRIVATE KEY-----\n${lines.join('\n')}\n-----END PRIVATE KEY-----\n`;

function readValues(path, text) {
  const { root } = createGitEnvironment();
  writeFiles(root, { [path]: text });
  return readCredentialFile(join(root, path)).flatMap(Object.values);
}

test.each([
  ['.envrc', `export API_TOKEN="${SECRET}"\n`],
  ['.npmrc', `registry=https://example.com/\n//example.com/:_authToken=${SECRET}\n`],
  ['.netrc', `machine example.com login me password ${SECRET}\n`],
  ['secrets.json', JSON.stringify({ db: { user: 'application', password: SECRET } })],
  ['config/database.yml', `development:\n  password: ${SECRET}\n`],
  ['config/queue.toml', `url = "amqp://me:${SECRET}@example.com"\n`],
  ['local_settings.py', `SECRET_KEY = '${SECRET}'\n`],
  ['config/master.key', `${SECRET}\n`],
  ['secrets/database', `${SECRET}\n`],
])('the credential in %s is found', (path, text) => {
  expect(readValues(path, text)).toEqual([SECRET]);
});

test.each([
  ['tls.pem', formatKey(KEY_LINE)],
  ['id_ed25519', formatKey('b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtzc2gtZW', KEY_LINE)],
  ['service-account.json', JSON.stringify({ private_key: formatKey(KEY_LINE) })],
])('the lines of the private key in %s are found', (path, text) => {
  expect(readValues(path, text)).toEqual([KEY_LINE]);
});

test.each([
  ['.npmrc', `//example.com/:_authToken=\${NPM_TOKEN_2}\n`],
  ['locales/en.json', JSON.stringify({ password: 'Password', key: 'section-1-title', token: 'Enter 1 token' })],
  ['secrets.py', 'API_KEY = os.getenv(NAME)\n'],
  ['VERSION.txt', '1.2.3-beta.4\n'],
  ['cert.pem', `-----BEGIN CERTIFICATE-----\n${KEY_LINE}\n-----END CERTIFICATE-----\n`],
])('%s holds no credential', (path, text) => {
  expect(readValues(path, text)).toEqual([]);
});
