import { quoteShellArgument } from '../../process/quote.ts';

export const COMMAND_KINDS = ['clean', 'smudge', 'process', 'textconv'] as const;
export type CommandKind = (typeof COMMAND_KINDS)[number];

/**
 * Takes the trusted checkout and the path of the file. The command runs in that checkout, never in a worktree, so that
 * it finds the user's keys and settings, and so that a relative path or a module name cannot resolve to an agent's
 * edit.
 */
const PROLOGUE = `
checkout=$1 path=$2 worktree=$PWD
unset GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_PREFIX GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
LC_ALL=\${CODEARMY_USER_LC_ALL-$LC_ALL}
cd "$checkout" || exit
`;

const QUOTE_PATH = String.raw`quoted=\'$(printf %s "$path" | sed "s/'/'\\\\''/g")\'`;

/**
 * A clean command that takes `%f` may read that file: transcrypt emits nothing unless it exists. So the command runs in
 * a directory of symbolic links to the checkout, in which `path` contains the input. A file that the command names is
 * not replaced, because that is the filter's own script.
 */
const OVERLAY_INPUT = `
case $template in *"$path"*) [ ! -s "$path" ] || exec sh -c "$command" ;; esac
GIT_DIR=$(git rev-parse --absolute-git-dir) && overlay=$(mktemp -d) || exit
export GIT_DIR
trap 'rm -rf "$overlay"' EXIT
set -e
from=$checkout to=$overlay rest=$path
while :; do
  name=\${rest%%/*}
  set --
  for entry in "$from"/* "$from"/.[!.]*; do
    if [ -e "$entry" ] && [ "$entry" != "$from/$name" ]; then set -- "$@" "$entry"; fi
  done
  [ $# = 0 ] || ln -s "$@" "$to"
  from=$from/$name to=$to/$name
  [ "$name" != "$rest" ] || break
  rest=\${rest#*/}
  mkdir "$to"
done
(set -C; cat >"$to")
cd "$overlay"
sh -c "$command" <"$to"`;

/** The shell script that runs `command`, the value of a driver's `kind` key in the user's git configuration. */
export function buildDriverScript(kind: CommandKind, command: string): string {
  const template = quoteShellArgument(command);
  if (kind === 'textconv') {
    const makeAbsolute = 'case $path in /*) ;; *) path=$worktree/$path ;; esac';
    return `${PROLOGUE}${makeAbsolute}\nexec sh -c ${template}' "$1"' sh "$path"\n`;
  }
  if (kind === 'process') return `${PROLOGUE}exec sh -c ${template}\n`;
  // As in git, `%f` becomes the quoted path and `%%` a percent sign.
  const tokens = command.split(/(%[f%])/);
  const expanded = tokens.map((token) =>
    token === '%f' ? '$quoted' : quoteShellArgument(token === '%%' ? '%' : token),
  );
  const takesPath = tokens.includes('%f');
  return [
    PROLOGUE,
    takesPath ? QUOTE_PATH : '',
    `template=${template} command=${expanded.join('')}`,
    takesPath && kind === 'clean' ? OVERLAY_INPUT : 'exec sh -c "$command"',
    '',
  ].join('\n');
}

/** The end of the clone's `info/attributes`, which routes every file to `MERGE_DRIVER`. */
export const MERGE_ATTRIBUTE_OVERRIDE = '\n* !merge\n';

/**
 * A merge driver: takes the ancestor's file, ours, theirs, and the path. Filtered content is merged in its smudged form
 * and then cleaned, because a merge of ciphertext is corrupt. Older git reads any exit code as a conflict, so a failure
 * is reported through a file. The file's own `merge` attribute is read from `CODEARMY_ATTRIBUTES_GIT_DIR`, if it is set.
 */
export const MERGE_DRIVER = `
ancestor=$PWD/$1 ours=$PWD/$2 theirs=$PWD/$3 path=$4
fail() { : >"$CODEARMY_MERGE_FAILURE"; exit 2; }
export GIT_DIR="$PWD" GIT_WORK_TREE="$CODEARMY_ATTRIBUTES_TREE"
cd "$GIT_WORK_TREE" || fail
filter=$(git check-attr filter -- "$path") || fail
filter=\${filter##*: } driver=unspecified
if [ -n "$CODEARMY_ATTRIBUTES_GIT_DIR" ]; then
  driver=$(GIT_DIR=$CODEARMY_ATTRIBUTES_GIT_DIR git check-attr merge -- "$path") || fail
  driver=\${driver##*: }
fi
merge() {
  case $driver in unset | binary) return 1 ;; union) set -- --union ;; esac
  # A driver with the filter's name only decrypts, merges and encrypts, as this script does.
  if [ "$driver" != "$filter" ] && command=$(git config "codearmy.$driver.merge"); then
    sh -c "$command" sh "$path"
  else
    git merge-file -q -L "$CODEARMY_OURS" -L base -L "$CODEARMY_THEIRS" "$@" ../ours ../ancestor ../theirs
  fi
}
status=0
case $filter in unspecified | unset | set | lfs)
  cp "$ancestor" ../ancestor && cp "$ours" ../ours && cp "$theirs" ../theirs || fail
  merge || status=1
  cp ../ours "$ours" || fail
  exit $status
esac
smudge() {
  if [ -s "$1" ]; then
    blob=$(git hash-object -w --no-filters "$1") && git cat-file --filters --path="$path" "$blob"
  fi >"../$2" || fail
}
smudge "$ancestor" ancestor; smudge "$ours" ours; smudge "$theirs" theirs
merge || status=1
blob=$(git hash-object -w --path="$path" --stdin <../ours) && git cat-file blob "$blob" >"$ours" || fail
exit $status
`;
