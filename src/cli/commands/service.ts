import { bringServiceDown, bringServiceUp } from '../../app/commands/service.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printProgress, printResult } from '../view/wrap.ts';

export async function runUpCommand(options: { json?: boolean; install?: boolean; uninstall?: boolean }): Promise<void> {
  const result = await bringServiceUp(createCliContext(), options);
  const { pid, address, ui } = result;
  if (options.json) printJson(result);
  else if (pid)
    printResult(`The service is up (process ${pid}).\nTemporal: ${address}${ui ? `\nWeb UI:   ${ui}` : ''}`);
}

export async function runDownCommand({ json }: { json?: boolean }): Promise<void> {
  const { stopped, hasUnfinishedRuns } = await bringServiceDown(createCliContext());
  if (json) printJson({ stopped });
  else printResult(stopped ? 'The service is stopped.' : 'The service was not running.');
  if (stopped && hasUnfinishedRuns)
    printProgress('Running agents keep working; `codearmy up` reattaches to them and continues their runs.');
}
