import { requestGit, SENTINEL } from './git.ts';
import type { Clone } from './types.ts';

/** Reads each of `names`, such as `<commit>:<path>`, as text. Undefined where a name is not a blob. */
export async function readBlobs(clone: Pick<Clone, 'dir' | 'env'>, names: string[]): Promise<(string | undefined)[]> {
  if (names.length === 0) return [];
  const input = [...names, SENTINEL].map((name) => `${name}\0`).join('');
  const options = { ...clone, input, terminator: `${SENTINEL} missing\n` };
  // With latin1, one character is one byte, which is the unit of the sizes.
  const output = await requestGit(clone.dir, ['cat-file', '--batch', '-z'], { ...options, encoding: 'latin1' });
  let offset = 0;
  return names.map((name) => {
    const echoedName = Buffer.from(name).toString('latin1');
    const lineEnd = output.indexOf('\n', offset + (output.startsWith(echoedName, offset) ? echoedName.length : 0));
    const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)$/.exec(output.slice(offset, lineEnd)) ?? [];
    offset = lineEnd + 1;
    if (size === undefined) return undefined;
    const content = output.slice(offset, offset + Number(size));
    offset += Number(size) + 1;
    return type === 'blob' ? Buffer.from(content, 'latin1').toString() : undefined;
  });
}
