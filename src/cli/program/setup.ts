import type { Command } from 'commander';
import { createCommandFactory } from './options.ts';

export function addSetupCommands(program: Command): void {
  const addCommand = createCommandFactory(program);
  program.commandsGroup('Set up:');
  addCommand('init', 'write a codearmy.yaml for this repository')
    .option('--skill', 'instead, install the codearmy skill for Claude Code and Codex')
    .option('--mcp', 'instead, register the MCP server with Claude Code and Codex')
    .action(async (options) =>
      options.skill || options.mcp
        ? (await import('../commands/init.ts')).runClientSetupCommand(options)
        : (await import('../commands/init.ts')).runInitCommand(options),
    );
  program
    .command('mcp')
    .description('serve the MCP tools on stdin and stdout')
    .action(async () => (await import('../commands/mcp.ts')).runMcpCommand());
  addCommand('trust', 'show the privileged keys of codearmy.yaml, and trust those values')
    .option('--repo <path>', 'a directory or URL (default: the current repository)')
    .option('--base <ref>', 'for a URL, the ref whose file to read (default: its default branch)')
    .action(async (options) => (await import('../commands/trust.ts')).runTrustCommand(options));
  addCommand('remember [text...]', 'keep an instruction for later runs on this repository, or print those kept')
    .option('--repo <path>', 'a directory or URL (default: the current repository)')
    .action(async (words, options) => (await import('../commands/remember.ts')).runRememberCommand(words, options));
  addCommand('doctor', 'check the agent CLIs, logins, sandbox, git and Temporal')
    .option('--live', 'also make one minimal paid call for each distinct role')
    .action(async (options) => (await import('../commands/doctor.ts')).runDoctorCommand(options));
  addCommand('connect-feishu <app-id>', 'connect a new Feishu app, and print its settings')
    .option('--lark', 'the app is on Lark')
    .action(async (appId, options) =>
      (await import('../commands/connect-feishu.ts')).runConnectFeishuCommand(appId, options),
    );
  addCommand('up', 'start the background service')
    .option('--install', 'also start it after each reboot')
    .option('--uninstall', 'undo --install')
    .action(async (options) => (await import('../commands/service.ts')).runUpCommand(options));
  addCommand('down', 'stop the service; agents keep running, and the next service reattaches to them').action(
    async (options) => (await import('../commands/service.ts')).runDownCommand(options),
  );
  program
    .command('worker')
    .description("run the service in the foreground; with a shared key, also work on other hosts' runs")
    .action(async () => (await import('../commands/worker.ts')).runWorkerCommand());
  addCommand('clean [id]', 'remove the clones and logs of ended runs')
    .option('--force', 'also remove work that never landed')
    .action(async (id, options) => (await import('../commands/clean.ts')).runCleanCommand(id, options));
}
