import type { ComponentProps, KeyboardEvent } from 'react';

type FormProps = Omit<ComponentProps<'form'>, 'onSubmit'> & { onSubmit(values: FormValues): void };
export type FormValues = ReturnType<typeof readFormValues>;

/** Passes its fields' values to `onSubmit`. Ctrl+Enter or Cmd+Enter submits it from a text area. */
export function Form({ onSubmit, ...props }: FormProps) {
  const submitOnShortcut = (event: KeyboardEvent<HTMLFormElement>) => {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey))
      event.currentTarget.querySelector<HTMLButtonElement>('[type=submit]')?.click();
  };
  return (
    <form
      className="stack"
      onKeyDown={submitOnShortcut}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(readFormValues(new FormData(event.currentTarget)));
      }}
      {...props}
    />
  );
}

/** An empty or unchecked field is undefined. */
function readFormValues(data: FormData) {
  const getText = (name: string) => String(data.get(name) ?? '').trim() || undefined;
  return {
    getText,
    getNumber: (name: string) => (getText(name) ? Number(getText(name)) : undefined),
    getFlag: (name: string) => data.has(name) || undefined,
  };
}

export const TextField = ({ label, ...props }: ComponentProps<'input'> & { label: string }) => (
  <label className="field">
    {label}
    <input autoComplete="off" {...props} />
  </label>
);

export const TextArea = ({ label, ...props }: ComponentProps<'textarea'> & { label: string }) => (
  <label className="field">
    {label}
    <textarea rows={4} {...props} />
  </label>
);

export const Checkbox = ({ label, ...props }: ComponentProps<'input'> & { label: string }) => (
  <label className="checkbox">
    <input type="checkbox" {...props} />
    {label}
  </label>
);
