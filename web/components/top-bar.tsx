import { ChevronsUp, Inbox, Languages, Moon, Sun } from 'lucide-react';
import { useLayoutEffect, useSyncExternalStore } from 'react';
import useLocalStorageState from 'use-local-storage-state';
import { Link } from 'wouter';
import type { Connection } from '../api/live-updates.ts';
import { useLanguageSetting, useMessages } from '../messages/language.tsx';
import { Badge } from './badge.tsx';
import { Button } from './button.tsx';

const DARK_QUERY = matchMedia('(prefers-color-scheme: dark)');
const TONES = { connected: 'good', disconnected: 'bad', unauthorized: 'neutral' } as const;

export function TopBar({ connection }: { connection: Connection }) {
  const { shell } = useMessages();
  const [language, setLanguage] = useLanguageSetting();
  return (
    <header className="top-bar">
      <div className="row">
        <Link href="/" className="brand">
          <ChevronsUp />
          codearmy
        </Link>
        <Link href="/" className="button wide-only" data-variant="quiet">
          <Inbox />
          {shell.inbox}
        </Link>
        <span className="spacer" />
        <Badge tone={TONES[connection]}>{shell[connection]}</Badge>
        <Button variant="quiet" icon={Languages} onClick={() => setLanguage(language === 'en' ? 'zh' : 'en')}>
          {shell.otherLanguage}
        </Button>
        <ThemeButton />
      </div>
      {connection === 'disconnected' && (
        <p className="notice" data-tone="bad" role="alert">
          {shell.reconnecting} <code>codearmy up</code>
        </p>
      )}
    </header>
  );
}

function subscribeToDarkQuery(listener: () => void): () => void {
  DARK_QUERY.addEventListener('change', listener);
  return () => DARK_QUERY.removeEventListener('change', listener);
}

/** The theme follows the system's until the user chooses one. */
function ThemeButton() {
  const { shell } = useMessages();
  const [theme, setTheme] = useLocalStorageState<'light' | 'dark'>('theme');
  const prefersDark = useSyncExternalStore(subscribeToDarkQuery, () => DARK_QUERY.matches);
  const isDark = theme ? theme === 'dark' : prefersDark;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
  }, [isDark]);
  return (
    <Button
      variant="quiet"
      icon={isDark ? Sun : Moon}
      aria-label={shell.toggleTheme}
      onClick={() => setTheme(isDark ? 'light' : 'dark')}
    />
  );
}
