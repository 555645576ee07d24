import { createContext, type ReactNode, use, useEffect, useState } from 'react';

const VISIBLE_MS = 6000;
const ToastContext = createContext((_text: string) => {});

export const useShowToast = () => use(ToastContext);

export function ToastProvider({ children }: { children: ReactNode }) {
  const [text, setText] = useState('');
  useEffect(() => {
    const timer = text ? setTimeout(() => setText(''), VISIBLE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <ToastContext value={setText}>
      {children}
      <div role="status">{text && <p className="toast">{text}</p>}</div>
    </ToastContext>
  );
}
