import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, useId, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { queryClient } from '../api/queries.ts';
import { createRandomId } from '../api/random-id.ts';
import { useExclusiveAction } from '../hooks.ts';
import { useMessages } from '../messages/language.tsx';
import { Button, type ButtonProps } from './button.tsx';
import { Form, type FormValues } from './form.tsx';
import { ErrorMessage } from './query-view.tsx';
import { useShowToast } from './toast.tsx';

interface Props extends Pick<ButtonProps, 'icon' | 'variant' | 'disabled'> {
  label: string;
  hint?: string;
  submitLabel?: string;
  /**
   * Resolves to a toast's text, or to elements that replace the fields. If it rejects, the input is kept, and a retry
   * with the same input has the same `requestId`.
   */
  onSubmit(values: FormValues, requestId: string): Promise<string | undefined | ReactElement[]>;
  children?: ReactNode;
}

/** A button that opens a modal form. Escape keeps what was typed for the next opening; Close discards it. */
export function ActionDialog({ label, hint, submitLabel = label, onSubmit, children, ...buttonProps }: Props) {
  const { shell } = useMessages();
  const showToast = useShowToast();
  const titleId = useId();
  const dialogRef = useRef<HTMLDialogElement>(null);
  const [isOpen, setIsOpen] = useState(false);
  const draft = useRef({ requestId: '', isEdited: false });
  const closeDialog = () => {
    draft.current.isEdited = false;
    dialogRef.current?.close();
  };
  const { mutateAsync, reset, data, error, isPending } = useMutation({
    mutationFn: (values: FormValues) => onSubmit(values, draft.current.requestId),
    onSuccess(result) {
      void queryClient.invalidateQueries();
      draft.current.isEdited = false;
      if (Array.isArray(result)) return;
      closeDialog();
      if (result) showToast(result);
    },
  });
  const submitForm = useExclusiveAction(mutateAsync);
  const recordEdit = () => {
    draft.current = { requestId: createRandomId(), isEdited: true };
  };
  const openDialog = () => {
    reset();
    if (!isOpen) draft.current.requestId = createRandomId();
    flushSync(() => setIsOpen(true));
    dialogRef.current?.showModal();
  };
  return (
    <>
      <Button {...buttonProps} isPending={isPending} onClick={openDialog}>
        {label}
      </Button>
      {isOpen && (
        <dialog ref={dialogRef} aria-labelledby={titleId} onClose={() => setIsOpen(draft.current.isEdited)}>
          <Form onSubmit={submitForm} onInput={recordEdit}>
            <h2 id={titleId}>{label}</h2>
            {hint && <p className="muted">{hint}</p>}
            {Array.isArray(data) ? data : children}
            <ErrorMessage error={error} />
            <footer className="row">
              <Button onClick={closeDialog}>{shell.close}</Button>
              <Button
                type="submit"
                disabled={Array.isArray(data)}
                variant={buttonProps.variant === 'danger' ? 'danger' : 'primary'}
                isPending={isPending}
              >
                {submitLabel}
              </Button>
            </footer>
          </Form>
        </dialog>
      )}
    </>
  );
}
