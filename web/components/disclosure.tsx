import { ChevronRight } from 'lucide-react';
import { type ReactNode, useState } from 'react';

interface Props {
  summary: ReactNode;
  isInitiallyOpen?: boolean;
  children: ReactNode;
}

/** Renders `children` only while it is open, so that closed content makes no request. */
export function Disclosure({ summary, isInitiallyOpen = false, children }: Props) {
  const [isOpen, setIsOpen] = useState(isInitiallyOpen);
  return (
    <details className="disclosure" open={isOpen} onToggle={(event) => setIsOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight />
        {summary}
      </summary>
      {isOpen && children}
    </details>
  );
}
