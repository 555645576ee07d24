import { truncateText } from '../../lib/text.ts';
import type { CommitRules } from '../../platform/git/commit-style.ts';
import { formatPromptBullets, formatSection, prependLabel } from './layout.ts';

/** Asks an editing agent for `commit_message`. `template` is the value of `commit.template`. */
export function buildCommitMessageSection({ style, hook, isLintConfigured }: CommitRules, template?: string): string {
  const examples = formatPromptBullets(style.examples.map((subject) => truncateText(subject, 120)));
  return formatSection(
    'The commit message',
    "With `done`, also give `commit_message` for the task's whole change: a subject of at most 72 characters, a blank line, and a short body that tells a maintainer what changed and why. Use the language of the repository's history. Leave out task ids, trailers and reports of what you ran.",
    template
      ? `It fills this template, so do not repeat what the template adds:\n${template}`
      : prependLabel("Follow the convention of the repository's recent subjects:", examples),
    !template && style.isConventional && 'The subject must have the form `type(scope): description`.',
    hook
      ? `The hook ${hook} must accept it. Test it by running the hook on a file that holds the message.`
      : isLintConfigured && "The repository's commitlint settings or `commit-msg` hook must accept it.",
  );
}
