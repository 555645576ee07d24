import * as z from 'zod';
import { LandRunInput, landRun } from '../../app/commands/land-run.ts';
import { openPullRequest } from '../../app/commands/open-pull-request.ts';
import { ReplacePlanInput, replacePlan } from '../../app/commands/replace-plan.ts';
import { startRun } from '../../app/commands/start-run.ts';
import { FollowEventsInput, followEvents } from '../../app/queries/follow-events.ts';
import {
  GetFilePatchInput,
  getFilePatch,
  ListChangedFilesInput,
  listChangedFiles,
} from '../../app/queries/get-file-diffs.ts';
import { getFollowups } from '../../app/queries/get-followups.ts';
import { getPlan } from '../../app/queries/get-plan.ts';
import { GetPlanPageInput, getPlanPage } from '../../app/queries/get-plan-page.ts';
import { getRunHistory } from '../../app/queries/get-run-history.ts';
import { getRunOverview, getRunPanels } from '../../app/queries/get-run-overview.ts';
import { getRunStatus } from '../../app/queries/get-run-status.ts';
import {
  getStepDetails,
  getStepPrompt,
  listStepOutputs,
  ReadStepOutputInput,
  readStepOutput,
  StepInput,
} from '../../app/queries/get-step.ts';
import {
  GetTaskViewInput,
  getTaskView,
  ListRunTasksInput,
  listRunTasks,
  RunViewInput,
} from '../../app/queries/list-run-tasks.ts';
import { getSummaryJson, listRuns } from '../../app/queries/list-runs.ts';
import { RunInput } from '../../app/queries/open-run.ts';
import { watchRuns } from '../../app/queries/watch-runs.ts';
import { inputSchema as CampaignInput } from '../../kinds/campaign/start/index.ts';
import { ControlInput, dispatchControl, summarizeRecord } from '../controls.ts';
import { defineRoute, defineStream } from './route.ts';

const NoInput = z.object({});

/** No option names a file or disables the sandbox. */
const StartCampaignInput = CampaignInput.pick({
  id: true,
  title: true,
  repo: true,
  base: true,
  constraint: true,
  verify: true,
  budget: true,
  parallel: true,
  approvePlan: true,
})
  .extend({ objective: z.string() })
  .strict();

/** The whole API. The OpenAPI document and the types of the dashboard's client are derived from this table. */
export const ROUTES = {
  'GET /api/session': defineRoute(
    'The caller whose environment new and reopened runs get',
    NoInput,
    ({ user, cwd, sessionStartedAt }) => ({ user, cwd, startedAt: sessionStartedAt }),
  ),
  'GET /api/changes': defineStream('The ids of the runs that have changed', NoInput, watchRuns),
  'GET /api/runs': defineRoute('As `list --json`', NoInput, async (context) =>
    (await listRuns(context)).map(getSummaryJson),
  ),
  'POST /api/runs': defineRoute('Start a campaign', StartCampaignInput, async (context, input) => {
    const started = await startRun(context, { ...input, kind: 'campaign' });
    if (!('record' in started)) throw new Error('startRun returned the summary of a dry run');
    return summarizeRecord(started.record);
  }),
  'GET /api/runs/:id': defineRoute('As `status --json`', RunInput, getRunStatus),
  'GET /api/runs/:id/events': defineStream('The events, resumable by Last-Event-ID', FollowEventsInput, followEvents),
  'GET /api/runs/:id/overview': defineRoute('A summary of bounded size', RunViewInput, getRunOverview),
  'GET /api/runs/:id/panels': defineRoute("The tables and charts of the run's kind", RunViewInput, getRunPanels),
  'GET /api/runs/:id/history': defineRoute('The timeline, and the cost by task', RunInput, getRunHistory),
  'GET /api/runs/:id/tasks': defineRoute('One page of tasks', ListRunTasksInput, listRunTasks),
  'GET /api/runs/:id/tasks/:task': defineRoute('As `show --json`, with valid controls', GetTaskViewInput, getTaskView),
  'GET /api/runs/:id/plan': defineRoute('One page of the plan', GetPlanPageInput, getPlanPage),
  'GET /api/runs/:id/plan/source': defineRoute('The remaining plan as YAML', RunInput, getPlan),
  'PUT /api/runs/:id/plan/source': defineRoute('Replace the remaining plan', ReplacePlanInput.strict(), replacePlan),
  'GET /api/runs/:id/steps/:key': defineRoute("A step's result", StepInput, getStepDetails),
  'GET /api/runs/:id/steps/:key/prompt': defineRoute("A step's prompt", StepInput, getStepPrompt),
  'GET /api/runs/:id/steps/:key/outputs': defineRoute("A step's output files", StepInput, listStepOutputs),
  'GET /api/runs/:id/steps/:key/outputs/:index': defineRoute('One page of output', ReadStepOutputInput, readStepOutput),
  'GET /api/runs/:id/files': defineRoute('The changed files', ListChangedFilesInput, listChangedFiles),
  'GET /api/runs/:id/patch': defineRoute("One file's patch", GetFilePatchInput, getFilePatch),
  'GET /api/runs/:id/followups': defineRoute('The follow-ups, with their replies', RunInput, getFollowups),
  'POST /api/runs/:id/controls': defineRoute('Send any control', ControlInput, dispatchControl),
  'POST /api/runs/:id/pull-request': defineRoute('Open or update it', RunInput.strict(), openPullRequest),
  'POST /api/runs/:id/land': defineRoute('Land the result', LandRunInput.strict(), landRun),
};
