import type { RemoteRunRegistry } from '../remote/remote-run-registry.ts';
import type { AgentSemaphore } from '../runtime/steps/agent-semaphore.ts';
import { createRecordActivities } from './record.ts';
import { createRemoteStepActivities } from './remote-steps.ts';
import type { GetRunWriter } from './run-writer.ts';
import { createStepActivities } from './steps.ts';

export type Activities = ReturnType<typeof createActivities>;

export const createActivities = (
  getWriter: GetRunWriter,
  agentSemaphore: AgentSemaphore,
  remoteRuns: RemoteRunRegistry,
) => ({
  ...createRecordActivities(getWriter),
  ...createStepActivities(getWriter, agentSemaphore),
  ...createRemoteStepActivities(getWriter, remoteRuns),
});
