// Git's `union` keeps both sides of a conflict whole, so it restores a line that one side removed if the other added a
// line next to it. A stacked task would then land the rejected changelog entry of its dependency.

/** Longer than any underline of a heading. */
const MARKER_SIZE = 250;

/**
 * Resolves each `diff3` conflict as ours followed by theirs, less the lines of the base that either removed. Exits 1
 * if `union` would restore no line.
 */
const AWK_PROGRAM = `
function isMarker(character) {
  return match($0, "^[" character "]+") && RLENGTH == ${MARKER_SIZE}
}
function printHunk(   position, line) {
  for (line in base)
    if (ours[line] != theirs[line] && (ours[line] < base[line] || theirs[line] < base[line])) hasRemoval = 1
  for (position = 1; position <= lineCount; position++) {
    line = lines[position]
    if (position <= oursCount && theirs[line] < base[line]) base[line]--
    else if (position > oursCount && base[line] > 0) base[line]--
    else print line
  }
}
isMarker("<") { side = "ours"; lineCount = 0; split("", ours); split("", base); split("", theirs); next }
side && isMarker("|") { side = "base"; oursCount = lineCount; next }
side && isMarker("=") { side = "theirs"; next }
side && isMarker(">") { side = ""; printHunk(); next }
side == "ours" { ours[$0]++; lines[++lineCount] = $0 }
side == "base" { base[$0]++ }
side == "theirs" { theirs[$0]++; lines[++lineCount] = $0 }
!side { print }
END { exit !hasRemoval }`;

/** Replaces the built-in driver, and gives its result unless that would restore a removed line. */
export const UNION_DRIVER = `
if git merge-file -p --diff3 --marker-size=${MARKER_SIZE} %A %O %B | LC_ALL=C awk '${AWK_PROGRAM}' >%A.union
then cp %A.union %A
else git merge-file -q --union %A %O %B
fi`;
