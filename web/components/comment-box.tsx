import { Trash2 } from 'lucide-react';
import { useMessages } from '../messages/language.tsx';
import { Badge } from './badge.tsx';
import { Button } from './button.tsx';

interface Props {
  label: string;
  body: string;
  onChange(body: string): void;
  onRemove(): void;
}

/** A pending comment. It is saved on each keystroke. */
export function CommentBox({ label, body, onChange, onRemove }: Props) {
  const { comments } = useMessages();
  return (
    <div className="comment-box">
      <div className="row">
        <span className="muted small">{label}</span>
        <Badge tone="warn">{comments.pending}</Badge>
        <span className="spacer" />
        <Button variant="quiet" icon={Trash2} aria-label={comments.remove} onClick={onRemove} />
      </div>
      <textarea
        // biome-ignore lint/a11y/noAutofocus: the user has just added this comment
        autoFocus={body === ''}
        aria-label={label}
        placeholder={comments.placeholder}
        value={body}
        onChange={(event) => onChange(event.target.value)}
        onKeyDown={(event) => event.key === 'Escape' && body === '' && onRemove()}
      />
    </div>
  );
}
