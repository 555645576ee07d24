// Gemini CLI has no option that overrides a setting, and ignores a system settings file that root does not own. So each
// session gets a private home, with a modified copy of the user's settings and links to the rest.

import { existsSync } from 'node:fs';
import { mkdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { lazyRequire } from '../../platform/lazy-require.ts';
import type { Env } from '../../platform/process/spawn.ts';
import type { Charge } from '../agent.ts';
import { splitTokens } from '../charges.ts';
import { readEvents } from '../output.ts';
import { getGeminiHome, getHomeParent, LOGIN_FILES } from './settings.ts';

const LINKED_ENTRIES = [...LOGIN_FILES, 'installation_id', 'GEMINI.md', 'skills', 'agents', 'acknowledgments'];

const Message = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('user'),
    id: z.string(),
    timestamp: z.string(),
    content: z.tuple([z.object({ text: z.string() })], z.unknown()),
  }),
  z.object({
    type: z.literal('gemini'),
    id: z.string(),
    timestamp: z.string(),
    model: z.string(),
    tokens: z.object({ input: z.number(), cached: z.number().default(0), total: z.number() }),
  }),
]);

/** The value of `GEMINI_CLI_HOME`. */
export const getPrivateHome = (sessionDirectory: string) => join(sessionDirectory, 'home');

/**
 * Creates the private home in `sessionDirectory` with `files`, and links to `linkedEntries` of the user's. An earlier
 * call may have modified it, so only the conversation is kept.
 */
export async function createPrivateHome(
  env: Env,
  sessionDirectory: string,
  files: Record<string, string>,
  linkedEntries: string[],
): Promise<void> {
  const home = getPrivateHome(sessionDirectory);
  const directory = join(home, '.gemini');
  const tempDirectory = join(sessionDirectory, 'tmp');
  await rm(home, { recursive: true, force: true });
  for (const path of [directory, tempDirectory]) await mkdir(path, { recursive: true, mode: 0o700 });
  for (const [name, content] of Object.entries(files)) await writeFile(join(directory, name), content, { mode: 0o600 });
  await symlink(tempDirectory, join(directory, 'tmp'));
  await symlink(join(getHomeParent(env), '.agents'), join(home, '.agents'));
  for (const name of new Set([...LINKED_ENTRIES, ...linkedEntries])) {
    const target = join(getGeminiHome(env), name);
    if (existsSync(target)) await symlink(target, join(directory, name));
  }
}

/** The file in which Gemini CLI records the conversation. */
export function findConversationFile(sessionDirectory: string): string | undefined {
  return listChatFiles(sessionDirectory, 'session-*.jsonl').sort()[0];
}

/**
 * One charge for each request of the call that sent its prompt at `promptedAt`, an ISO timestamp. Stdout has only sums,
 * and has none if the process was killed.
 */
export async function readRequestCharges(sessionDirectory: string, promptedAt: string): Promise<Charge[]> {
  const conversationFile = findConversationFile(sessionDirectory);
  const promptTimes = new Map<string, string>();
  // By message id, because each update of a message repeats its usage.
  const requests = new Map<string, Extract<z.infer<typeof Message>, { type: 'gemini' }>>();
  // Each subagent has a file of its own.
  for (const file of listChatFiles(sessionDirectory, '**/*.jsonl')) {
    for await (const message of readEvents(file, Message)) {
      if (message.timestamp < promptedAt) continue;
      if (message.type === 'gemini') requests.set(message.id, message);
      else if (file === conversationFile) promptTimes.set(message.id, message.timestamp);
    }
  }
  const nextPromptTime = [...promptTimes.values()][1];
  return [...requests.values()]
    .filter(({ timestamp }) => !nextPromptTime || timestamp < nextPromptTime)
    .map(({ model, tokens }) => ({ model, tokens: splitTokens(tokens), isSingleRequest: true }));
}

function listChatFiles(sessionDirectory: string, pattern: string): string[] {
  const { globSync }: typeof import('tinyglobby') = lazyRequire('tinyglobby');
  return globSync(`tmp/*/chats/${pattern}`, { cwd: sessionDirectory, absolute: true });
}
