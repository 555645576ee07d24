import { useMessages } from '../messages/language.tsx';
import { Button } from './button.tsx';

interface Props {
  page: number;
  pageCount: number;
  onChange(page: number): void;
}

export function Pagination({ page, pageCount, onChange }: Props) {
  const { shell } = useMessages();
  if (pageCount <= 1 && page === 0) return null;
  return (
    <div className="row pagination">
      <Button disabled={page === 0} onClick={() => onChange(page - 1)}>
        {shell.previous}
      </Button>
      <span className="muted">
        {page + 1} / {pageCount}
      </span>
      <Button disabled={page + 1 >= pageCount} onClick={() => onChange(page + 1)}>
        {shell.next}
      </Button>
    </div>
  );
}
