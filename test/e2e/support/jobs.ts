import { expect, vi } from 'vitest';

const POLL_OPTIONS = { timeout: 90_000, interval: 300 };

/** An executor action that runs `sh`, and then waits for a job. */
export const createJobWaitAction = (resource: string, command: string, sh?: string) => ({
  sh,
  reply: { status: 'waiting', wait: { job: { resource, command } } },
});

export const expectWithPolling = (read: () => unknown) => expect.poll(read, POLL_OPTIONS);

/** Waits until `status` shows a job that matches `fields`, and returns it. */
export const waitForJob = (run, fields) =>
  vi.waitFor(() => {
    const job = run.readStatus().jobs.find(({ task }) => task === fields.task);
    expect(job).toMatchObject(fields);
    return job;
  }, POLL_OPTIONS);
