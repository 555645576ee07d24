import { escapeControlCharacters } from '../../src/lib/text.ts';

/** Untrusted text with its line breaks. The only markup is `code` in backticks. */
export function PlainText({ children }: { children: string }) {
  const parts = escapeControlCharacters(children).split(/`([^`\n]+)`/);
  return (
    <p className="markdown text">
      {parts.map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : part))}
    </p>
  );
}
