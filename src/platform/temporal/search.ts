import type { NativeConnection } from '@temporalio/worker';
import { pollUntil } from '../process/poll.ts';

const ATTRIBUTES = ['CodearmyKind', 'CodearmyState'];
const KEYWORD = 2;
const TIMEOUT_MS = 5000;

/** Registers `ATTRIBUTES` in `namespace` if they are missing. Returns whether they are usable. */
export async function registerSearchAttributes(connection: NativeConnection, namespace: string): Promise<boolean> {
  const tryCall = (call: () => Promise<unknown>) =>
    connection.withDeadline(Date.now() + TIMEOUT_MS, call).then(
      () => true,
      () => false,
    );
  // A query needs no operator permission, so it also finds attributes that an administrator has added.
  const query = ATTRIBUTES.map((name) => `${name} = "any"`).join(' AND ');
  const areAttributesUsable = () =>
    tryCall(() => connection.workflowService.countWorkflowExecutions({ namespace, query }));
  if (await areAttributesUsable()) return true;

  const searchAttributes = Object.fromEntries(ATTRIBUTES.map((name) => [name, KEYWORD]));
  const wasAdded = await tryCall(() => connection.operatorService.addSearchAttributes({ namespace, searchAttributes }));
  return wasAdded && ((await pollUntil(areAttributesUsable, TIMEOUT_MS)) ?? false);
}
