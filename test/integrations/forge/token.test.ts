import { describe, expect, test } from 'vitest';
import { findCallerToken } from '../../../src/integrations/forge/token.ts';

describe.each([
  { id: 'gitlab', env: { GITLAB_TOKEN: 'secret' }, variable: 'CODEARMY_GITLAB_HTTP' },
  { id: 'github', env: { GH_ENTERPRISE_TOKEN: 'secret' }, variable: 'CODEARMY_GITHUB_HTTP' },
])('the token for a $id at a plain http URL', ({ id, env, variable }) => {
  const forge = { id, url: 'http://a.example', project: 'lab/app' };

  test('is refused, with the variable that allows it', async () => {
    await expect(findCallerToken(forge, env)).rejects.toThrow(`${variable}=1`);
  });

  test("is allowed by the caller's variable, which this process lacks", async () => {
    expect(await findCallerToken(forge, { ...env, [variable]: '1' })).toBe('secret');
  });
});
