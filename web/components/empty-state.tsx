import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';

interface Props {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
}

export const EmptyState = ({ icon: Icon, title, children }: Props) => (
  <div className="empty-state">
    <Icon />
    <h2>{title}</h2>
    {children}
  </div>
);
