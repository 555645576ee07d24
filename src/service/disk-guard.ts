import { isDiskFull, maintainDiskReserve } from '../platform/home/disk.ts';
import type { HomePaths } from '../platform/home/paths.ts';
import type { WorkflowSupervisor } from './workflow-supervisor.ts';

/** On a full disk agents cannot save their work, so every paid call would be wasted. */
export async function pauseIfDiskIsFull(home: HomePaths, supervisor: WorkflowSupervisor): Promise<void> {
  await maintainDiskReserve(home);
  if (!isDiskFull(home)) return;
  const message = `The disk that contains ${home.root} is full. Free some space, then resume.`;
  for (const { paths, state } of supervisor.listActiveRuns()) {
    if (state.paused || state.isAwaitingInput || state.aborting || state.ended) continue;
    await supervisor.deliverControl(paths.id, {
      id: `disk-${state.controls.length}`,
      command: 'pause',
      now: true,
      message,
      by: 'codearmy',
      via: 'service',
    });
  }
}
