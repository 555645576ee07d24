import { getUiUrl } from '../../app/queries/get-ui-url.ts';
import { callOrRelay } from '../relay.ts';
import { printJson } from '../view/layout.ts';

export async function runUiCommand(id: string | undefined, { json }: { json?: boolean }): Promise<void> {
  const url = await callOrRelay('getUiUrl', getUiUrl, { id });
  if (json) printJson({ url });
  else console.log(url);
}
