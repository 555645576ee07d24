import { join } from 'node:path';
import { validateControl } from '../engine/validate-control.ts';
import { listDirectory } from '../platform/fs/files.ts';
import { tryReadJson } from '../platform/fs/json-file.ts';
import { InboxMessage } from './inbox.ts';
import type { RunRecord } from './run-record.ts';

/** The inbox messages for run `id`. Read them before the record: a message is removed only once it is recorded. */
export function readInboxMessages({ home, id }: RunRecord['paths']): InboxMessage[] {
  return listDirectory(home.inbox).flatMap((name) => {
    // The service may have removed the file since the listing, and will quarantine an invalid one.
    const message = name.endsWith('.json') ? tryReadJson(join(home.inbox, name), InboxMessage) : undefined;
    return message?.run === id ? message : [];
  });
}

/** Whether one of `messages` holds a control that the run will accept and has not recorded yet. */
export const hasPendingControl = ({ model, state }: RunRecord, messages: InboxMessage[]): boolean =>
  messages.some(
    ({ control }) => control && !state.controls.includes(control.id) && !validateControl(model, state, control),
  );
