import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Language } from '../../../engine/explain-messages.ts';
import { findTask } from '../../../engine/selectors.ts';
import { MAX_PANEL_ROWS, type Panel } from '../../../runtime/reports/panels.ts';
import type { RunRecord } from '../../../store/run-record.ts';
import { readRows } from '../config/rows.ts';
import { GRAVEYARD_FILE } from '../files.ts';
import { getTotalCounts } from './counts.ts';

const COUNT_KEYS = ['rounds', 'landed', 'graveyard', 'sitting_out', 'waiting', 'skipped'] as const;

const LABELS = {
  en: {
    items: 'Items',
    graveyard: 'Graveyard',
    counts: ['Rounds', 'Landed', 'Graveyard', 'Deferred', 'To do', 'Skipped'],
    columns: ['Item', 'Queue', 'Round', 'Reason', 'Stage'],
  },
  zh: {
    items: '条目',
    graveyard: '淘汰列表',
    counts: ['轮次', '已合入', '已淘汰', '已推迟', '待处理', '已跳过'],
    columns: ['条目', '队列', '轮次', '原因', '阶段'],
  },
};

export function listBatchPanels(record: RunRecord, language: Language): Panel[] {
  const labels = LABELS[language];
  const totals = getTotalCounts(record);
  const file = join(record.paths.record, GRAVEYARD_FILE);
  const entries = existsSync(file) ? readRows(file).rows.slice(-MAX_PANEL_ROWS) : [];
  return [
    {
      type: 'counts',
      title: labels.items,
      counts: COUNT_KEYS.map((key, index) => ({ label: labels.counts[index] ?? key, value: totals[key] ?? 0 })),
    },
    {
      type: 'table',
      title: labels.graveyard,
      columns: labels.columns,
      rows: entries.map(({ fields: { slug = '', queue = '', round = '', reason = '', stage = '' } }) => ({
        task: findTask(record.state, slug)?.id,
        tone: 'bad',
        cells: [slug, queue, round, reason, stage],
      })),
    },
  ];
}
