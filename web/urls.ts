export const getRunUrl = (id: string): string => `/runs/${encodeURIComponent(id)}`;

export const getPlanUrl = (id: string): string => `${getRunUrl(id)}/plan`;

export const getTaskUrl = (id: string, task: string): string => `${getRunUrl(id)}/tasks/${encodeURIComponent(task)}`;

export const getReviewUrl = (id: string, task?: string): string =>
  `${getRunUrl(id)}/review${task ? `?${new URLSearchParams({ task })}` : ''}`;

/** `task` is undefined for a step of the run itself. */
export const getStepUrl = (id: string, task: string | undefined, step: string): string =>
  task
    ? `${getTaskUrl(id, task)}?${new URLSearchParams({ step })}`
    : `${getRunUrl(id)}/steps/${encodeURIComponent(step)}`;
