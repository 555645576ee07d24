import { QueryClientProvider } from '@tanstack/react-query';
import { StrictMode } from 'react';
import { createRoot } from 'react-dom/client';
import { queryClient } from './api/queries.ts';
import { adoptTokenFromUrl, loadReconnectKey } from './api/token.ts';
import { App } from './app.tsx';
import { ToastProvider } from './components/toast.tsx';
import { LanguageProvider } from './messages/language.tsx';

adoptTokenFromUrl();
void loadReconnectKey();
window.addEventListener('hashchange', () => adoptTokenFromUrl() && location.reload());

createRoot(document.getElementById('root') as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={queryClient}>
      <LanguageProvider>
        <ToastProvider>
          <App />
        </ToastProvider>
      </LanguageProvider>
    </QueryClientProvider>
  </StrictMode>,
);
