import { setTimeout as sleep } from 'node:timers/promises';
import { createControllableRunLister } from '../app/text-commands/controllable-runs.ts';
import { deleteExpiredMessages } from '../app/text-commands/processed-messages.ts';
import { findCommands } from '../engine/commands/find.ts';
import { createNotifierReconciler } from '../integrations/chat/notifier-reconciler.ts';
import type { WebhookEvent } from '../integrations/forge/forge.ts';
import { listJobsAwaitingPipeline } from '../integrations/forge/pipelines.ts';
import { saveWebhookSecrets } from '../integrations/forge/webhook-secrets.ts';
import { KINDS } from '../kinds/index.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import { createErrorHandler } from '../platform/process/logger.ts';
import type { RunRecord } from '../store/run-record.ts';
import { createFeishuReconciler } from './chat-listener.ts';
import { CommentPoller } from './comments/poller.ts';
import { PullRequestPoller } from './pull-requests/poller.ts';
import { TriggerPoller } from './pull-requests/triggers.ts';
import { createWebhookReconciler } from './webhook/listener.ts';

const POLL_INTERVAL_MS = 1000;

/** Outgoing notifications and incoming commands. They run outside the workflows and add no history events. */
export function createChannels(
  home: HomePaths,
  listActiveRuns: () => RunRecord[],
  requestJobPoll: (run: string, job: string) => Promise<void>,
) {
  const listControllableRuns = createControllableRunLister(home, listActiveRuns);
  const comments = new CommentPoller(home, listControllableRuns);
  const pullRequests = new PullRequestPoller(listControllableRuns);
  const triggers = new TriggerPoller(home, listActiveRuns);
  async function handleWebhookEvent(event: WebhookEvent): Promise<void> {
    await pullRequests.poll(event);
    if ('thread' in event && event.thread.kind === 'issue' && !event.text) await triggers.poll(true);
    if ('thread' in event && findCommands(event.text).length > 0) await comments.poll(event.thread);
    if (!('pipeline' in event)) return;
    for (const record of listActiveRuns())
      for (const job of listJobsAwaitingPipeline(record, event.pipeline)) await requestJobPoll(record.paths.id, job);
  }

  async function open(): Promise<void> {
    void runPeriodically('comments', () => comments.poll());
    void runPeriodically('pull requests', () => pullRequests.poll());
    void runPeriodically('triggers', () => triggers.poll());
    void runPeriodically(
      'webhook',
      createWebhookReconciler(home, (event) =>
        handleWebhookEvent(event).catch(createErrorHandler('Cannot handle a webhook event')),
      ),
    );
    void runPeriodically('chat', createNotifierReconciler(home, KINDS, listActiveRuns));
    void runPeriodically('feishu', createFeishuReconciler(home, listControllableRuns));
    await saveWebhookSecrets(home, process.env);
    deleteExpiredMessages(home);
  }

  return { open, catchUp: (id: string) => comments.catchUp(id) };
}

async function runPeriodically(name: string, task: () => Promise<void>): Promise<void> {
  for (;;) {
    await task().catch(createErrorHandler('A periodic task failed', { task: name }));
    await sleep(POLL_INTERVAL_MS);
  }
}
