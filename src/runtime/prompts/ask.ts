import { formatRunDetails, formatRunStatusReason } from '../../engine/explain.ts';
import type { RunRecord } from '../../store/run-record.ts';
import { formatPromptBullets, formatSection, paragraphs } from './layout.ts';

export function buildAskPrompt({ model, paths, spec, state }: RunRecord, question: string): string {
  return paragraphs(
    `You answer a question about "${spec.id}", a ${spec.kind} run of coding agents, from its record in ${paths.record}. You may read, but change nothing: it may still be running.`,
    formatSection(
      'Where it stands',
      formatRunDetails(model, state, formatRunStatusReason(state, 'en', state.updatedAt)),
    ),
    formatSection(
      'Where to look',
      formatPromptBullets([
        'README.md: what each page holds. campaign.md: the objective and every control',
        "phases/<phase>/tasks/<task>/: each task's progress.md, reviews/ and results/",
        'reports/: summaries. events.jsonl: every step and control, in order. steps/: what each step reported',
        ...spec.repos.map(({ name }) => `${paths.clone(name)}: the git history of ${name}`),
      ]),
    ),
    formatSection('The question', question),
    formatSection(
      'Your reply',
      'Put it in `answer`, in the language of the question. Answer first, then name the files that show it. If the record does not say, say that.',
    ),
  );
}
