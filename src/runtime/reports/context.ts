import { prependFrontMatter } from '../../config/front-matter.ts';
import type { Language } from '../../engine/explain-messages.ts';
import type { RunSpec } from '../../engine/spec.ts';
import type { RunState } from '../../engine/state.ts';
import { type Block, joinBlocks } from '../../lib/markdown.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { en, type MessageCatalog } from './messages/en.ts';
import { zh } from './messages/zh.ts';

/** The input of every page renderer. */
export interface ReportContext {
  record: RunRecord;
  state: RunState;
  spec: RunSpec;
  language: Language;
  messages: MessageCatalog;
  /** The time of the last event, so that rendering is deterministic. */
  now: number;
}

export function createReportContext(record: RunRecord): ReportContext {
  const { state, spec } = record;
  const { language } = spec.config;
  return {
    record,
    state,
    spec,
    language,
    messages: { en, zh }[language],
    get now() {
      return state.updatedAt;
    },
  };
}

export const renderPage = (frontMatter: object, title: string, ...contentBlocks: Block[]): string =>
  escapeControlCharacters(prependFrontMatter(frontMatter, `\n${renderPageBody(title, ...contentBlocks)}`));

export const renderPageBody = (title: string, ...contentBlocks: Block[]): string =>
  `${joinBlocks(`# ${title}`, ...contentBlocks)}\n`;
