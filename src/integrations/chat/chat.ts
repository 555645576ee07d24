/** The interface to a chat service. Its errors contain no secret. */
export interface Chat {
  /** Sends `text` literally, without mentions or markup. `key` is an idempotency key, if the service supports one. */
  send(text: string, key: string, room?: string): Promise<void>;
  /** Unset for a send-only client. Returns a close function. A message is redelivered if `onMessage` rejects. */
  listen?(
    onMessage: (message: ChatMessage) => Promise<void>,
    onFailure: (error: Error) => void,
    onReady?: () => void,
  ): () => void;
  /** Rejects if the credentials are refused. It sends no message. */
  check?(): Promise<void>;
}

/** A user's message to the bot, without the mention of the bot. */
export interface ChatMessage {
  id: string;
  room: string;
  isDirect: boolean;
  sender: string;
  sentAt: number;
  text: string;
}

/** The service refused a message, and not for a known transient cause or for the credentials. */
export class MessageRefusedError extends Error {
  readonly code: number;
  /** Whether `code` is known to concern the text, so that no retry can succeed. */
  readonly isContentError: boolean;

  constructor(message: string, code: number, isContentError: boolean) {
    super(message);
    this.code = code;
    this.isContentError = isContentError;
  }
}

export const CHAT_TIMEOUT_MS = 15_000;
