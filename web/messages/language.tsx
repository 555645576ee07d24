import { createContext, type ReactNode, use, useEffect } from 'react';
import useLocalStorageState from 'use-local-storage-state';
import { en } from './en.ts';
import { zh } from './zh.ts';

type Language = 'en' | 'zh';

const MESSAGES = { en, zh };
const LanguageContext = createContext<Language>('en');

export const useLanguageSetting = () =>
  useLocalStorageState<Language>('language', { defaultValue: navigator.language.startsWith('zh') ? 'zh' : 'en' });

export function LanguageProvider({ children }: { children: ReactNode }) {
  const [language] = useLanguageSetting();
  useEffect(() => {
    document.documentElement.lang = language === 'zh' ? 'zh-Hans' : 'en';
  }, [language]);
  return <LanguageContext value={language}>{children}</LanguageContext>;
}

export const useLanguage = (): Language => use(LanguageContext);

export const useMessages = () => MESSAGES[useLanguage()];

/** The label of `name` in `labels`. A run can define names of its own, such as roles. */
export const getLabel = (labels: Record<string, string>, name: string): string =>
  Object.hasOwn(labels, name) ? (labels[name] as string) : name;
