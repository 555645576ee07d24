import type { ReactNode } from 'react';

interface Props {
  title: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export const Card = ({ title, actions, children }: Props) => (
  <section className="card">
    <header>
      <h2>{title}</h2>
      {actions && <div className="row">{actions}</div>}
    </header>
    {children}
  </section>
);
