// A forge accepts no idempotency key, so each body starts with a hidden marker, which is looked up before a write.
import pLimit from 'p-limit';
import { ignoreNotFound } from './errors.ts';
import type { Comment, Forge, Thread } from './forge.ts';

const MARKER = /^<!-- codearmy (\S+) -->/;

/** Prepends the marker for `key`, and truncates at a line break, because half a code span would not be escaped. */
export function createMarkedBody({ provider: { maxBodyLength } }: Forge, key: string, markdown: string): string {
  const body = `<!-- codearmy ${encodeURIComponent(key)} -->\n\n${markdown}`;
  return body.length <= maxBodyLength ? body : `${body.slice(0, body.lastIndexOf('\n', maxBodyLength - 2))}\n…`;
}

export const hasMarker = (body: string, key: string): boolean => parseMarker(body) === encodeURIComponent(key);

export const removeMarker = (body: string): string => body.replace(MARKER, '').trimStart();

/** With a personal token the bot's account is also a person's, so the author does not identify a bot comment. */
export const isBotComment = (body: string): boolean => MARKER.test(body);

const runExclusive = pLimit(1);

/** Posts `markdown` unless a comment with `key` exists. Idempotent, also after a crash. */
export const replyOnce = (
  forge: Forge,
  thread: Thread,
  key: string,
  markdown: string,
  options?: { isInternal?: boolean },
): Promise<void> =>
  runExclusive(async () => {
    const botComments = await BotComments.read(forge, thread);
    if (!botComments.has(key)) await botComments.upsertComment(key, markdown, options);
  });

/** The bot's comments on one thread. A failed write may have taken effect, so read a new instance after any error. */
export class BotComments {
  readonly #forge: Forge;
  readonly #thread: Thread;
  readonly #byMarker: Map<string | undefined, Pick<Comment, 'id' | 'body'>>;

  private constructor(forge: Forge, thread: Thread, comments: Comment[]) {
    this.#forge = forge;
    this.#thread = thread;
    this.#byMarker = new Map(comments.map((comment) => [parseMarker(comment.body), comment]));
  }

  /** Any user can copy a marker, so only comments by the token's user count. */
  static async read(forge: Forge, thread: Thread): Promise<BotComments> {
    const { id } = await forge.getCurrentUser();
    const comments = (await forge.listComments(thread)).filter(
      ({ author, body }) => author.id === id && isBotComment(body),
    );
    return new BotComments(forge, thread, comments);
  }

  has(key: string): boolean {
    return this.#byMarker.has(encodeURIComponent(key));
  }

  /** Creates the comment for `key`, or edits it if its body differs. */
  async upsertComment(key: string, markdown: string, options?: { isInternal?: boolean }): Promise<void> {
    const body = createMarkedBody(this.#forge, key, markdown);
    const existing = this.#byMarker.get(parseMarker(body));
    if (existing?.body === body) return;
    // A user may have deleted the comment.
    const edited =
      existing && (await this.#forge.editComment(this.#thread, existing.id, body).then(() => existing, ignoreNotFound));
    const { id } = edited ?? (await this.#forge.addComment(this.#thread, body, options));
    this.#byMarker.set(parseMarker(body), { id, body });
  }
}

const parseMarker = (body: string): string | undefined => MARKER.exec(body)?.[1];
