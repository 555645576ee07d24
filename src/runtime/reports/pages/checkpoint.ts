import type { RunEvent } from '../../../engine/events.ts';
import { listBlockedTasks, listTasks } from '../../../engine/progress.ts';
import { findCurrentPhase, isTaskFinished } from '../../../engine/selectors.ts';
import { computeRunStatus, listVisibleTasks } from '../../../engine/status.ts';
import { formatInline, formatSection } from '../../../lib/markdown.ts';
import { formatIsoTime } from '../../../lib/text.ts';
import { renderReasonSections, renderRunFields, renderSuggestedCommands, renderTaskList } from '../components.ts';
import { type ReportContext, renderPage } from '../context.ts';

const PAGE_DIRECTORY = 'checkpoints';

/** The name includes `seq`, because two checkpoints can have the same timestamp. */
export const getCheckpointPath = ({ at, seq }: RunEvent): string =>
  `${PAGE_DIRECTORY}/checkpoint-${formatIsoTime(at).replace(/[-:]/g, '')}-${String(seq).padStart(6, '0')}.md`;

/** Renders the run's state immediately after `event`. */
export function renderCheckpointPage(context: ReportContext, event: RunEvent): string {
  const { state, messages } = context;
  const { heading, none } = messages;
  const finishedPhase = event.type === 'phase_finished' && state.phases.find(({ id }) => id === event.phase);
  const phase = finishedPhase || (findCurrentPhase(state) ?? state.phases.at(-1));
  const tasks = listTasks(state);
  const completed = (finishedPhase ? listVisibleTasks(state, finishedPhase) : tasks).filter(
    (task) => task.next === 'done',
  );
  const upcoming = state.ended ? [] : tasks.filter((task) => !isTaskFinished(task) && task.next !== 'blocked');
  const stopMessage = state.ended ? messages.ended(messages.status[state.ended]) : messages.awaitingInput;
  return renderPage(
    {
      phase: phase?.id ?? null,
      status: computeRunStatus(state),
      event: event.type,
      seq: event.seq,
      at: formatIsoTime(event.at),
    },
    [messages.title.checkpoint, phase && formatInline(`${phase.id} ${phase.title}`)].filter(Boolean).join(' · '),
    renderRunFields(context),
    formatSection(
      heading.lastAction,
      finishedPhase ? messages.phaseFinished(formatInline(finishedPhase.id)) : stopMessage,
    ),
    ...renderReasonSections(context),
    formatSection(heading.completedTasks, renderTaskList(context, completed, PAGE_DIRECTORY) || none),
    formatSection(heading.blockedTasks, renderTaskList(context, listBlockedTasks(state), PAGE_DIRECTORY) || none),
    formatSection(heading.nextTasks, renderTaskList(context, upcoming, PAGE_DIRECTORY) || none),
    formatSection(state.ended ? heading.next : heading.resume, renderSuggestedCommands(context)),
  );
}
