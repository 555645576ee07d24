import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { isRunLocked } from '../app/service-control/run-lock.ts';
import { createSchemas } from '../engine/schemas.ts';
import { validateControl } from '../engine/validate-control.ts';
import { MODELS } from '../kinds/models.ts';
import { readJson } from '../platform/fs/json-file.ts';
import { getRunPaths, type HomePaths } from '../platform/home/paths.ts';
import { createErrorHandler, getLogger } from '../platform/process/logger.ts';
import { pollUntil } from '../platform/process/poll.ts';
import { hasEnded } from '../store/find.ts';
import { InboxMessage } from '../store/inbox.ts';
import { deleteShellEnv } from '../store/secrets.ts';
import type { WorkflowSupervisor } from './workflow-supervisor.ts';

const RESEND_INTERVAL_MS = 2000;
/** A command releases the run's lock just after it has enqueued its message. */
const UNLOCK_TIMEOUT_MS = 200;

const ValidatedMessage = InboxMessage.extend({ control: createSchemas(MODELS).control.optional() });

/**
 * Delivers inbox messages as signals. A message is deleted only once its run has recorded it, so it survives crashes.
 */
export class InboxDispatcher {
  readonly #home: HomePaths;
  readonly #supervisor: WorkflowSupervisor;
  readonly #mutex = pLimit(1);
  readonly #sentAt = new Map<string, number>();

  constructor(home: HomePaths, supervisor: WorkflowSupervisor) {
    this.#home = home;
    this.#supervisor = supervisor;
  }

  async deliver(): Promise<void> {
    if (this.#mutex.pendingCount === 0)
      await this.#mutex(() => this.#deliverAll()).catch(createErrorHandler('Cannot read the inbox'));
  }

  async #deliverAll(): Promise<void> {
    const messagesByRun = new Map<string, Map<string, InboxMessage>>();
    for (const name of readdirSync(this.#home.inbox).sort()) {
      if (!name.endsWith('.json')) continue;
      const file = join(this.#home.inbox, name);
      try {
        const message = readJson(file, ValidatedMessage);
        messagesByRun.set(message.run, (messagesByRun.get(message.run) ?? new Map()).set(file, message));
      } catch (error) {
        getLogger().error({ file, error }, 'Cannot read an inbox message, so it is renamed');
        renameSync(file, `${file}.unreadable`);
      }
    }
    for (const [run, messages] of messagesByRun) {
      await this.#deliverToRun(run, messages).catch(createErrorHandler('Cannot deliver inbox messages', { run }));
    }
  }

  async #deliverToRun(run: string, messages: Map<string, InboxMessage>): Promise<void> {
    const paths = getRunPaths(this.#home, run);
    // `clean` reads the inbox under this lock, so it has either finished by now or will see these messages.
    if (hasEnded(paths) && !(await pollUntil(async () => !(await isRunLocked(paths)), UNLOCK_TIMEOUT_MS))) return;
    // A signal can be lost with its workflow. All earlier messages are resent first, to preserve their order.
    const isDue = [...messages.keys()].some((file) => Date.now() - (this.#sentAt.get(file) ?? 0) >= RESEND_INTERVAL_MS);
    for (const [file, message] of messages) {
      if (await this.#isProcessed(message)) {
        rmSync(file);
        this.#sentAt.delete(file);
        this.#supervisor.releaseRun(run);
      } else if (isDue) {
        await this.#supervisor.deliverControl(run, message.control);
        this.#sentAt.set(file, Date.now());
      }
    }
  }

  async #isProcessed({ run, control }: InboxMessage): Promise<boolean> {
    const paths = getRunPaths(this.#home, run);
    if (!existsSync(paths.events)) return true;
    if (!existsSync(paths.runtime) && hasEnded(paths)) {
      // The run was cleaned. A chat's `accept` saves an environment before it enqueues its message.
      deleteShellEnv(paths);
      return true;
    }
    const { model, state, isWritten } = this.#supervisor.getRecordWriter(run);
    if (control)
      return isWritten && (state.controls.includes(control.id) || validateControl(model, state, control) !== undefined);
    if (!state.ended) await this.#supervisor.deliverControl(run);
    return true;
  }
}
