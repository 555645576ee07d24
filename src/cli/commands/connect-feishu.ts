import { stringify } from 'yaml';
import { connectFeishu } from '../../app/commands/connect-feishu.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printProgress } from '../view/wrap.ts';

export async function runConnectFeishuCommand(appId: string, { json, lark }: { json?: boolean; lark?: boolean }) {
  const feishu = await connectFeishu(createCliContext(), { appId, lark });
  printProgress('A message arrived. If it was yours, add this to codearmy.yaml:');
  if (json) printJson({ feishu });
  else process.stdout.write(stringify({ feishu }));
}
