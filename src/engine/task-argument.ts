// The stored id of a task that merges the base is `_base-N`. People see and type `base-merge:N`, which no planned task
// can be called.

/** The same holds for `_branch-N`, which merges a person's commits. */
export const formatTaskArgument = (taskId: string): string => taskId.replace(/^_(base|branch)-/, '$1-merge:');

export const parseTaskArgument = (argument: string): string => argument.replace(/^(base|branch)-merge:/, '_$1-');
