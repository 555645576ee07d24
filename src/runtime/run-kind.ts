import type { KindConfig } from '../config/kind-config.ts';
import type { RunEvent } from '../engine/events.ts';
import type { Language } from '../engine/explain-messages.ts';
import type { RunModel } from '../engine/model.ts';
import type { Kind } from '../engine/spec.ts';
import type { Env } from '../platform/process/spawn.ts';
import type { RunRecord } from '../store/run-record.ts';
import type { ForgeView } from './forge-view.ts';
import type { RunStarter } from './launch/prepared-run.ts';
import type { ReportGroup } from './reports/catalog.ts';
import type { ReportContext } from './reports/context.ts';
import type { Panel } from './reports/panels.ts';
import type { RunView } from './reports/views.ts';
import type { KindSteps } from './steps/context.ts';

/**
 * A kind of run, as shared code sees it. Each kind defines one in `kinds/<kind>/index.ts`. Every command loads all of
 * them, so a member that is slow to load stays behind `import()`.
 */
export interface RunKind {
  config: KindConfig;
  model: RunModel;
  loadStart(): Promise<RunStarter>;
  loadSteps(): Promise<KindSteps>;
  loadReports(): Promise<KindReports>;
  /** Scripts poll its report files, so they are written after each event with no debounce. */
  hasPolledReports?: boolean;
  view?: RunView;
  loadForge?(): Promise<ForgeView>;
  /** Throws if `accept` would not land `taskId` as the user's repository shows it. */
  assertAcceptable?(record: RunRecord, taskId: string, env: Env): Promise<void>;
  /** The unlanded tasks whose work is on a branch of the user's repository, so that `clean` loses none of it. */
  listPublishedTaskIds?(record: RunRecord, env: Env): Promise<string[]>;
}

/** The registry, as a parameter of shared code that opens runs of any kind. */
export type RunKinds = Record<Kind, RunKind>;

export const listModels = (kinds: RunKinds): RunModel[] => Object.values(kinds).map(({ model }) => model);

/** The pages that a kind writes to the run record. */
export interface KindReports {
  listReportGroups(context: ReportContext): Iterable<ReportGroup>;
  /** The checkpoint page for `event`, or `undefined` for the default page. */
  renderCheckpoint?(context: ReportContext, event: RunEvent): string | undefined;
  /** The kind's own sections of the dashboard's run page. */
  listPanels?(record: RunRecord, language: Language): Panel[];
  /** Its state drops finished tasks, so a page without a task is not stale. */
  keepsOrphanedPages?: boolean;
}
