import { posix } from 'node:path';
import { mergeText, type Versions } from '../../../platform/git/conflicted-files.ts';
import type { Clone } from '../../../platform/git/types.ts';
import {
  EntryConflict,
  hasStandardJsonFormat,
  mergeGoRequirements,
  mergeJsonLock,
  mergeJsonManifest,
  mergeLockBlocks,
  resolveEntryLines,
} from './merge-entries.ts';

type Merge = (versions: Versions, clone: Clone) => string | Promise<string>;

export interface DependencyFormat {
  /** Matches the file's base name. */
  name: RegExp;
  /** Throws `EntryConflict` if the merge needs judgement. */
  merge: Merge;
  /**
   * Set for a lock file. The shell command, run in its directory, that corrects the result of `merge` from the
   * manifests. It upgrades nothing that it can keep, and runs no install script.
   */
  command?: string;
  /** A manifest in that directory that `command` may rewrite too. */
  rewrittenManifest?: string;
}

const createLineMerge =
  (entry: RegExp): Merge =>
  async (versions, clone) =>
    resolveEntryLines(await mergeText(clone, versions, 'zdiff3'), entry);

const createBlockMerge =
  (header: RegExp): Merge =>
  (versions) =>
    mergeLockBlocks(versions, header);

/** For a package manager that reads both sides of a conflict itself. */
const keepConflictMarkers: Merge = (versions, clone) => mergeText(clone, versions, 'merge');

/** `"name": "1"`, unless the name is a condition of `exports`, whose position matters. */
const JSON_ENTRY = /^\s*"(?!(?:types|import|require|node|browser|default)")([^"]+)": *"[^"]*",?\s*$/;
const mergeJsonLines = createLineMerge(JSON_ENTRY);
const mergeJson: Merge = (versions, clone) =>
  hasStandardJsonFormat(versions.ours) ? mergeJsonManifest(versions) : mergeJsonLines(versions, clone);

/** `name = "1"`, `name = { … }`, `name.workspace = true`, or `"name>=1"` in a list. */
const TOML_ENTRY = /^(?:\s+"(?=[^"]*",?\s*$)|(?=[\w.-]+ *= *(?:".*"|\{.*\}|true)\s*$))([\w-]+)/;
const mergeTomlLock = createBlockMerge(/\[\[package\]\]\r?\nname = .*(?:\r?\nversion = .*)?|\[metadata\]/);

const mergeGoLines = createLineMerge(/^(?:\t|require )(\S+) v\S+(?: \/\/ indirect)?\s*$/);

/** The line merge keeps comments, but fails once `go` has added a `require` statement or turned one into a block. */
async function mergeGoModule(versions: Versions, clone: Clone): Promise<string> {
  try {
    return await mergeGoLines(versions, clone);
  } catch (error) {
    if (error instanceof EntryConflict) return mergeGoRequirements(versions);
    throw error;
  }
}

const YARN_COMMAND = `if grep -q '^__metadata:' yarn.lock
then YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile
else yarn install --ignore-scripts --ignore-engines --non-interactive; fi`;

const POETRY_COMMAND = 'case $(poetry --version) in *"version 1."*) poetry lock --no-update ;; *) poetry lock ;; esac';

/** Fails if `tidy` drops a requirement, which a task may have added for a later one. */
const GO_COMMAND = String.raw`modules=$(sed -n 's/^\(require\)*[[:space:]]*\([^ ]*\) v.*/\2/p' go.mod)
go mod tidy
for module in $modules; do
  grep -qF "$module v" go.mod || { echo "It dropped the requirement of $module."; exit 1; }
done`;

const FORMATS: DependencyFormat[] = [
  { name: /^(package|composer)\.json$/, merge: mergeJson },
  { name: /^(Cargo|pyproject)\.toml$/, merge: createLineMerge(TOML_ENTRY) },
  { name: /^go\.mod$/, merge: mergeGoModule },
  { name: /^Gemfile$/, merge: createLineMerge(/^\s*gem ["']([^"']+)["'](?!.*,\s*$)/) },
  { name: /^requirements.*\.(txt|in)$/, merge: createLineMerge(/^(\w[\w.-]*)[^\\]*$/) },
  {
    name: /^(package-lock|npm-shrinkwrap)\.json$/,
    merge: mergeJsonLock,
    command: 'npm install --package-lock-only --ignore-scripts --no-audit --no-fund',
  },
  {
    name: /^pnpm-lock\.yaml$/,
    merge: keepConflictMarkers,
    command: 'pnpm install --lockfile-only --ignore-scripts --no-frozen-lockfile',
  },
  { name: /^yarn\.lock$/, merge: keepConflictMarkers, command: YARN_COMMAND },
  { name: /^Cargo\.lock$/, merge: mergeTomlLock, command: 'cargo update --workspace' },
  { name: /^uv\.lock$/, merge: mergeTomlLock, command: 'uv lock' },
  { name: /^poetry\.lock$/, merge: mergeTomlLock, command: POETRY_COMMAND },
  { name: /^go\.sum$/, merge: createBlockMerge(/\S+ \S+/), command: GO_COMMAND, rewrittenManifest: 'go.mod' },
  // A gem's own dependencies are indented by six spaces.
  { name: /^Gemfile\.lock$/, merge: createBlockMerge(/(?! {6}).*/), command: 'BUNDLE_FROZEN=false bundle lock' },
  {
    name: /^composer\.lock$/,
    merge: mergeJsonLock,
    command: 'composer update --lock --no-install --no-scripts --no-plugins --no-interaction',
  },
];

export const findDependencyFormat = (path: string): DependencyFormat | undefined =>
  FORMATS.find(({ name }) => name.test(posix.basename(path)));
