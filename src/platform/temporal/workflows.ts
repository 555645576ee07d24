import { WorkflowNotFoundError } from '@temporalio/client';
import type { Control } from '../../engine/controls.ts';
import { KIND_ATTRIBUTE, type WorkflowInput } from '../../engine/protocol.ts';
import type { RunSpec } from '../../engine/spec.ts';
import { formatInline } from '../../lib/markdown.ts';
import { truncateText } from '../../lib/text.ts';
import type { HomePaths } from '../home/paths.ts';
import { getWorkflowId } from './names.ts';
import type { Temporal } from './open.ts';
import { registerSearchAttributes } from './search.ts';
import { deriveSharedKey } from './shared-key.ts';

/** Far below Temporal's own limits, so that a replay takes well under a workflow task's time. */
const HISTORY_LIMIT = Number(process.env.CODEARMY_HISTORY_LIMIT) || 3000;
const FAILING_TASK_ATTEMPT_THRESHOLD = 3;

/** A home's workflows on the Temporal server, by the id of their run. */
export class Workflows {
  readonly #home: HomePaths;
  readonly #temporal: Temporal;

  constructor(home: HomePaths, temporal: Temporal) {
    this.#home = home;
    this.#temporal = temporal;
  }

  /** Starts the workflow of run `id`, terminating any existing one. */
  async start(id: string, spec: RunSpec, controls: Control[]): Promise<void> {
    const { client, connection, namespace, taskQueue, searchable } = this.#temporal;
    const isShared = deriveSharedKey('sign') !== undefined;
    const input: WorkflowInput = { run: id, searchable, isShared, historyLimit: HISTORY_LIMIT, controls };
    const startPromise = client.workflow.start(spec.kind, {
      taskQueue,
      workflowId: getWorkflowId(this.#home, id),
      workflowIdConflictPolicy: 'TERMINATE_EXISTING',
      args: [input],
      workflowTaskTimeout: '30s',
      staticSummary: formatInline(truncateText(spec.title, 200)),
      typedSearchAttributes: searchable ? [{ key: { name: KIND_ATTRIBUTE, type: 'KEYWORD' }, value: spec.kind }] : [],
    });
    await startPromise.catch(async (error) => {
      // A server that lost its database also lost the search attributes, and would reject every retry.
      if (searchable) await registerSearchAttributes(connection, namespace);
      throw error;
    });
  }

  async getStatus(id: string): Promise<string | undefined> {
    try {
      return (await this.getHandle(id).describe()).status.name;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }

  /** Temporal retries a failing workflow task indefinitely, without reporting an error. */
  async isWorkflowTaskFailing(id: string): Promise<boolean> {
    const description = await this.getHandle(id)
      .describe()
      .catch(() => undefined);
    return (description?.raw.pendingWorkflowTask?.attempt ?? 0) >= FAILING_TASK_ATTEMPT_THRESHOLD;
  }

  getHandle(id: string) {
    return this.#temporal.client.workflow.getHandle(getWorkflowId(this.#home, id));
  }
}
