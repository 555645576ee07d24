import { type FSWatcher, watch } from 'node:fs';
import { readJson, writeJson } from '../../platform/fs/json-file.ts';
import type { RunPaths } from '../../platform/home/paths.ts';
import { createErrorHandler, getLogger } from '../../platform/process/logger.ts';
import { createNotifications } from '../../runtime/reports/notifications.ts';
import { listModels, type RunKinds } from '../../runtime/run-kind.ts';
import { DeliveryCursors, getCursorsFile } from '../../store/chat.ts';
import { replayRecord } from '../../store/replay.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { createDestinations } from './destinations.ts';
import { Outbox } from './outbox.ts';

const DESTINATION_NAMES = ['feishu', 'notify'] as const;

/** Sends one run's notifications. It only reads the record, like `watch`, so no destination can block the run. */
export class RunNotifier {
  readonly #record: RunRecord;
  readonly #outboxes: Map<keyof DeliveryCursors, Outbox>;
  readonly #watcher: FSWatcher;

  constructor(paths: RunPaths, kinds: RunKinds) {
    const cursors = readJson(getCursorsFile(paths), DeliveryCursors);
    const destinations = createDestinations(() => this.#record);
    const save = () => writeJson(getCursorsFile(paths), cursors);
    this.#outboxes = new Map(
      DESTINATION_NAMES.map((name) => [name, new Outbox(cursors[name], destinations[name], save)]),
    );
    this.#record = replayRecord(paths, listModels(kinds), (record, event) => {
      const pendingNames = DESTINATION_NAMES.filter(
        (name) => record.spec.config[name] && event.seq > cursors[name].told,
      );
      const notifications = pendingNames.length > 0 ? createNotifications(record, kinds[record.spec.kind], event) : [];
      for (const name of pendingNames) this.#outboxes.get(name)?.add(notifications);
    });
    // Watches the event log, so that the last message is being sent by the time that `run` exits.
    this.#watcher = watch(paths.events, () => this.sendNotifications()).on(
      'error',
      createErrorHandler('Cannot watch the event log', { run: paths.id }),
    );
  }

  get isDone(): boolean {
    return Boolean(this.#record.state.ended) && [...this.#outboxes.values()].every((outbox) => outbox.isEmpty);
  }

  sendNotifications(): void {
    const { id } = this.#record.paths;
    try {
      this.#record.refresh();
    } catch (error) {
      getLogger().error({ run: id, error }, 'Cannot read the run record');
    }
    for (const [name, outbox] of this.#outboxes)
      outbox.flush().catch(createErrorHandler('Cannot send notifications', { run: id, chat: name }));
  }

  close(): void {
    this.#watcher.close();
  }
}
