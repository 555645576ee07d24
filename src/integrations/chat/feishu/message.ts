import * as z from 'zod';
import type { ChatMessage } from '../chat.ts';

const Event = z.object({
  sender: z.object({ sender_type: z.literal('user'), sender_id: z.object({ open_id: z.string() }) }),
  message: z.object({
    message_id: z.string().regex(/^[\w-]{1,100}$/),
    create_time: z.coerce.number(),
    chat_id: z.string(),
    chat_type: z.string(),
    content: z.string(),
    mentions: z.array(z.object({ key: z.string(), name: z.string() })).nullish(),
  }),
});

const RichTextElement = z.object({
  tag: z.string(),
  text: z.string().optional(),
  user_id: z.string().optional(),
  href: z.string().optional(),
});

/** A message with a list or any formatting arrives as rich text: an array of elements for each line. */
const Content = z.union([
  z.object({ text: z.string() }).transform(({ text }) => text),
  z
    .object({ content: z.array(z.array(RichTextElement)) })
    .transform(({ content }) => content.map((line) => line.map(formatElement).join('')).join('\n')),
]);

const MENTION = /@_user_\d+/g;
const BOT_MENTION = /^\s*(?:@_user_\d+\s*)+|[^\S\n]?@_user_\d+\s*$/g;

/** Parses an `im.message.receive_v1` event. Returns undefined for a bot's message, or one without text. */
export function parseMessageEvent(event: unknown): ChatMessage | undefined {
  const { sender, message } = Event.safeParse(event).data ?? {};
  const text = message && Content.safeParse(JSON.parse(message.content)).data;
  if (!sender || !message || text === undefined) return undefined;
  const names = new Map(message.mentions?.map(({ key, name }) => [key, `@${name}`]));
  // The mention of the bot precedes the command, or else follows it.
  const botMention = text.match(BOT_MENTION)?.[0] ?? '';
  return {
    id: message.message_id,
    room: message.chat_id,
    isDirect: message.chat_type === 'p2p',
    sender: sender.sender_id.open_id,
    sentAt: message.create_time,
    text: text.replace(botMention, '').replace(MENTION, (key) => names.get(key) ?? key),
  };
}

function formatElement({ tag, text = '', user_id: mention = '', href }: z.infer<typeof RichTextElement>): string {
  if (tag === 'code_block') return `\`\`\`\n${text}\n\`\`\``;
  if (tag === 'at') return mention;
  return href ? formatLink(text, href) : text;
}

/** Feishu also turns text such as `README.md` into a link to itself, which stays as it was typed. */
function formatLink(text: string, href: string): string {
  const isAutomatic = href.replace(/^(https?:\/\/|mailto:)|\/$/g, '') === text;
  if (isAutomatic) return text;
  return text === '' || text === href ? href : `[${text}](${href})`;
}
