import { defineSignal, log, setDefaultSignalHandler, setHandler } from '@temporalio/workflow';
import type { Control } from '../engine/controls.ts';
import type { NewEvent } from '../engine/events.ts';
import type { Host } from '../engine/hosts/host.ts';
import { isUnsigned } from '../engine/protocol.ts';
import type { EventQueue } from './event-queue.ts';
import { controlSignals, pollJobSignal, updateHostSignal } from './messages.ts';

/** Adds an event to `queue` for each valid signal, in the order of the workflow's history. */
export function setSignalHandlers(queue: EventQueue): void {
  function handleSignal(signalName: string, payload?: unknown): void {
    const event = parseSignal(signalName, payload);
    if (event) queue.push(event);
    else log.warn(`Ignored a signal with an ${isUnsigned(payload) ? 'unsigned' : 'invalid'} payload`, { signalName });
  }

  // The SDK buffers signals that precede the first workflow task. `setHandler` would deliver them grouped by name,
  // which could turn "resume, pause" into "pause, resume". A default handler receives them in order.
  setDefaultSignalHandler(handleSignal);
  // While a default handler is set, a signal with a reserved name fails the workflow task.
  setDefaultSignalHandler(undefined);
  for (const { name } of [...Object.values(controlSignals), pollJobSignal, updateHostSignal]) {
    setHandler(defineSignal<[unknown]>(name), (payload) => handleSignal(name, payload));
  }
}

/** The signature does not cover `signalName`, so `payload` may be a copy of any signed payload of this workflow. */
function parseSignal(signalName: string, payload: unknown): NewEvent | undefined {
  if (signalName === pollJobSignal.name) {
    return typeof payload === 'string' ? { type: 'job_woken', job: payload } : undefined;
  }
  if (signalName === updateHostSignal.name) {
    const host = payload as Host | undefined;
    return host?.turn ? { type: 'host', host } : undefined;
  }
  const control = payload as Control | undefined;
  return control?.command === signalName ? { type: 'control', control } : undefined;
}
