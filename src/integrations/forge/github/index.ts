import { FORGES } from '../../../engine/forges.ts';
import type { ForgeProvider } from '../forge.ts';
import { findSiteUrl, findToken, listTokenVariables } from './auth.ts';
import { parseWebhook, verifyWebhook } from './webhook.ts';

export const github: ForgeProvider = {
  id: 'github',
  ...FORGES.github,
  findToken,
  getTokenVariable: (url) => listTokenVariables(url)[0],
  describeTokenSetup: (url) =>
    `Export a token that has the scope \`repo\`, or run: gh auth login --hostname ${new URL(url).host}`,
  findSiteUrl,
  writeRole: 'Write',
  maxBodyLength: 65_536,
  // 240 syncs an hour, each with up to two edits, stay under the limit of 500 content-generating requests.
  syncIntervalPerRunMs: 15_000,
  templatePath: /^(\.github\/|docs\/)?pull_request_template(\.md|\.txt)?$/i,
  formatReference: ({ number }) => `#${number}`,
  createClient: async (options) => (await import('./client.ts')).createGithubClient(github, options),
  webhookSecret: { variable: 'GITHUB_WEBHOOK_SECRET', fileName: 'github-webhook-secret.json' },
  describeWebhookCheck: () => 'signature',
  verifyWebhook,
  parseWebhook,
};
