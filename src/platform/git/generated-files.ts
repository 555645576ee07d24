import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { writeCleanedBlob } from './filters/content.ts';
import { runGitScript } from './git.ts';
import { getMergeSettings } from './rebase.ts';
import { RESULT_REF, updateRefs } from './refs.ts';
import { signUnattended } from './signing.ts';
import type { Clone } from './types.ts';

/** Takes an index file, the tip, the message, then a blob and a path for each file. */
const COMMIT_SCRIPT = `
export GIT_INDEX_FILE="$1"; tip=$2 message=$3; shift 3
git read-tree "$tip"
while [ $# -gt 0 ]; do git update-index --add --cacheinfo 100644 "$1" "$2"; shift 2; done
tree=$(git write-tree)
[ "$tree" = "$(git rev-parse "$tip^{tree}")" ] || tip=$(git commit-tree -p "$tip" -m "$message" "$tree")
echo "$tip"`;

interface CommitRequest {
  tip: string;
  files: Record<string, string>;
  message: string;
  at: number;
}

/** Commits `files`, which codearmy generated, onto the result ref. No merge may be in progress. */
export async function commitGeneratedFiles(clone: Clone, { tip, files, message, at }: CommitRequest): Promise<string> {
  const entries: string[] = [];
  for (const [path, input] of Object.entries(files)) {
    entries.push(await writeCleanedBlob(clone, tip, path, input), path);
  }
  const index = join(clone.dir, 'own-files.index');
  rmSync(`${index}.lock`, { force: true });
  const args = [index, tip, message, ...entries];
  const unsigned = (await runGitScript(clone.dir, COMMIT_SCRIPT, args, getMergeSettings(clone, at))).trim();
  const commit = (await signUnattended(clone, unsigned, [tip]))(unsigned);
  await updateRefs(clone, { [RESULT_REF]: commit });
  return commit;
}
