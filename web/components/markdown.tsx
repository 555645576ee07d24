import { lazy, Suspense } from 'react';
import { escapeControlCharacters } from '../../src/lib/text.ts';

const MarkdownRenderer = lazy(() => import('./markdown-renderer.tsx'));

/** Renders untrusted Markdown. Until the renderer has loaded, it shows the plain text. */
export function Markdown({ children }: { children: string }) {
  const text = escapeControlCharacters(children);
  return (
    <div className="markdown">
      <Suspense fallback={<p>{text}</p>}>
        <MarkdownRenderer text={text} />
      </Suspense>
    </div>
  );
}
