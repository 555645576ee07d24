/** A kind-specific section of the dashboard's run page. All text is plain, and in the reader's language. */
export type Panel = { title: string } & (
  | { type: 'counts'; counts: { label: string; value: number }[] }
  | { type: 'table'; columns: string[]; rows: PanelRow[] }
  | { type: 'chart'; svg: string }
);

export interface PanelRow {
  /** The task that the first cell links to. */
  task?: string;
  cells: string[];
  /** If set, the last cell is shown as a badge. */
  tone?: 'good' | 'bad' | 'active' | 'neutral';
}

/** A table shows only its last rows. */
export const MAX_PANEL_ROWS = 100;
