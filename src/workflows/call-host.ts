import { ApplicationFailure, proxyActivities } from '@temporalio/workflow';
import { type HostRequest, isUnsigned } from '../engine/protocol.ts';

/** Runs `request.activity` on the host that polls `request.taskQueue`, without retries. */
export async function callHost(request: HostRequest): Promise<unknown> {
  if (isUnsigned(request))
    throw ApplicationFailure.nonRetryable('The workflow input is not signed with the shared key');
  const activities = proxyActivities({
    taskQueue: request.taskQueue,
    scheduleToStartTimeout: '10s',
    startToCloseTimeout: '1 day',
    heartbeatTimeout: '1 minute',
    retry: { maximumAttempts: 1 },
  });
  return activities[request.activity]?.(request);
}
