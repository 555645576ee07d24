// Titled lists that render nothing when they are empty.
import { escapeControlCharacters } from '../../src/lib/text.ts';
import { Markdown } from './markdown.tsx';

interface Props {
  title: string;
  items: string[];
}

export const ProseSection = ({ title, items }: Props) =>
  items.length > 0 && (
    <div>
      <h3>{title}</h3>
      <ul className="prose-list">
        {items.map((item, index) => (
          <li key={index}>
            <Markdown>{item}</Markdown>
          </li>
        ))}
      </ul>
    </div>
  );

export const CodeSection = ({ title, items }: Props) =>
  items.length > 0 && (
    <div>
      <h3>{title}</h3>
      <p className="row code-list">
        {items.map((item, index) => (
          <code key={index}>{escapeControlCharacters(item)}</code>
        ))}
      </p>
    </div>
  );
