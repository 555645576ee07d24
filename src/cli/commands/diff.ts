import { getDiff } from '../../app/queries/get-diff.ts';
import { printWithPager } from '../pager.ts';
import { callOrRelay } from '../relay.ts';
import { createColorizer } from '../view/colors.ts';
import { formatFileStats, formatPatch } from '../view/diff.ts';
import { printJson } from '../view/layout.ts';
import { printProgress } from '../view/wrap.ts';

interface DiffOptions {
  json?: boolean;
  stat?: boolean;
  attempt?: number;
  pager?: boolean;
}

/** `operands` are the id, an optional task, and paths. */
export async function runDiffCommand(operands: string[], { json, stat, attempt, pager }: DiffOptions): Promise<void> {
  // Commander drops `--`, which distinguishes a path from a task.
  const separatorIndex = process.argv.indexOf('--');
  const hasTask = separatorIndex < 0 || operands.length - process.argv.slice(separatorIndex + 1).length > 1;
  const exact = !json && !stat && !process.stdout.isTTY;
  const [id = '', ...rest] = operands;
  const input = { id, task: hasTask ? rest.shift() : undefined, paths: rest, attempt, stat, exact };
  const { diffs, notes } = await callOrRelay('getDiff', getDiff, input);
  const formatHeading = (repo: string) => (diffs.length > 1 ? `# ${repo}\n` : '');
  if (json) printJson(diffs);
  else if (exact) {
    for (const { repo, patch } of diffs) for (const part of [formatHeading(repo), patch]) process.stdout.write(part);
  } else {
    const colorize = createColorizer(process.stdout);
    const sections = diffs.map(
      ({ repo, patch, stats }) =>
        formatHeading(repo) + (stats ? formatFileStats(stats, colorize) : formatPatch(String(patch), colorize)),
    );
    if (pager) printWithPager(sections.join(''));
    else process.stdout.write(sections.join(''));
  }
  for (const note of notes) printProgress(note);
}
