import { LoaderCircle, type LucideIcon } from 'lucide-react';
import type { ComponentProps } from 'react';

export interface ButtonProps extends ComponentProps<'button'> {
  icon?: LucideIcon;
  variant?: 'primary' | 'danger' | 'quiet';
  isPending?: boolean;
}

export const Button = ({ icon: Icon, variant, isPending, disabled, children, ...props }: ButtonProps) => (
  <button type="button" className="button" data-variant={variant} disabled={disabled || isPending} {...props}>
    {isPending ? <LoaderCircle className="spinner" /> : Icon && <Icon />}
    {children}
  </button>
);
