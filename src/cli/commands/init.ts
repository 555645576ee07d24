import { initProject } from '../../app/commands/init-project.ts';
import { installSkill } from '../../app/commands/install-skill.ts';
import { registerMcp } from '../../app/commands/register-mcp.ts';
import { escapeControlCharacters } from '../../lib/text.ts';
import { formatOmittedChecks } from '../../runtime/reports/omitted-checks.ts';
import { createCliContext } from '../context.ts';
import { printJson } from '../view/layout.ts';
import { printResult } from '../view/wrap.ts';

export async function runInitCommand({ json }: { json?: boolean }): Promise<void> {
  const result = await initProject(createCliContext());
  if (json) return printJson(result);
  const formatCommands = (commands: string[]) => commands.join('; ') || 'none found';
  const omissions = formatOmittedChecks({ repos: [{ name: '', omitted: result.omitted }] }, 'en');
  printResult(
    escapeControlCharacters(
      `Wrote ${result.file}\n  setup:  ${formatCommands(result.setup)}\n` +
        `  verify: ${formatCommands(result.verify)}\n` +
        `${omissions.map((line) => `  left out, ${line}\n`).join('')}Next: codearmy run "your goal"`,
    ),
  );
}

export function runClientSetupCommand({ json, mcp, skill }: { json?: boolean; mcp?: boolean; skill?: boolean }): void {
  const context = createCliContext();
  const results = [...(mcp ? [registerMcp(context)] : []), ...(skill ? [installSkill(context)] : [])];
  const files = results.flatMap((result) => result.files);
  const kept = results.flatMap((result) => result.kept);
  const lines = [
    ...files.map((file) => `Wrote ${file}`),
    ...kept.map((file) => `The previous file was moved to ${file}`),
    'Next: ask Claude Code or Codex to "use codearmy to ..."',
  ];
  if (json) printJson({ files, kept });
  else console.log(escapeControlCharacters(lines.join('\n')));
}
