import { DefaultFailureConverter } from '@temporalio/common';

/** Moves each failure's message and stack trace into a payload, which the codec encrypts. The SDK loads it by path. */
export const failureConverter = new DefaultFailureConverter({ encodeCommonAttributes: true });
