import type { Config, OmittedCheck, RepoSpec } from '../../engine/spec.ts';

type Language = Config['language'];

/** In the order of display. */
const REASON_MESSAGES: Record<OmittedCheck['reason'], Record<Language, string>> = {
  not_installed: { en: 'program not installed', zh: '程序未安装' },
  unknown: { en: 'not known to be read-only', zh: '无法确认是只读命令' },
  environment: { en: "needs CI's variables or services", zh: '需要 CI 的变量或服务' },
  secret: { en: 'has access to a secret', zh: '可以访问密钥' },
  writes: { en: 'rewrites files or never exits', zh: '会改写文件或不会退出' },
  publishes: { en: 'may publish or deploy', zh: '可能发布或部署' },
  variant: { en: 'covered by a check, options aside', zh: '除选项外已由某项检查覆盖' },
  not_gating: { en: 'does not gate a change', zh: '不作为变更的门禁' },
  unreadable: { en: 'not read', zh: '未读取' },
  limit: { en: 'too many checks', zh: '检查过多' },
};

/** One line for each repository and reason. */
export function formatOmittedChecks(
  { repos }: { repos: Pick<RepoSpec, 'name' | 'omitted'>[] },
  language: Language,
  formatCommand = (command: string) => command,
): string[] {
  return repos.flatMap(({ name, omitted = [] }) =>
    Object.entries(REASON_MESSAGES).flatMap(([reason, messages]) => {
      const commands = omitted
        .filter((check) => check.reason === reason)
        .map(({ command, program }) => `${formatCommand(command)}${program ? ` (${formatCommand(program)})` : ''}`);
      const label = `${repos.length > 1 ? `${formatCommand(name)}: ` : ''}${messages[language]}`;
      return commands.length > 0 ? `${label}: ${commands.join(' · ')}` : [];
    }),
  );
}
