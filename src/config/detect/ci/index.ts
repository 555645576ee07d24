import { posix } from 'node:path';
import type { OmittedCheck } from '../../../engine/spec.ts';
import { joinPatterns } from '../../../lib/patterns.ts';
import type { RepoFiles } from '../../repo-files.ts';
import { prefixDirectory, splitCommands, stripQuotedText } from '../shell.ts';
import { type Analysis, analyzeCommand } from './analyze.ts';
import { type CiJob, createUnreadJob } from './definition.ts';
import { readGithubJobs } from './github.ts';
import { readGitlabJobs } from './gitlab.ts';
import { CI_SETUP_COMMAND } from './tools.ts';

export interface Check {
  directory: string;
  text: string;
}

const OTHER_DEFINITION = joinPatterns([
  /^(\.circleci\/config|\.buildkite\/pipeline|(azure|bitbucket)-pipelines|\.?appveyor)\.yml$/,
  /^(\.(travis|drone|woodpecker|cirrus)\.yml|Jenkinsfile)$/,
]);

const CI_READERS: ((files: RepoFiles) => Promise<CiJob[]>)[] = [
  readGithubJobs,
  readGitlabJobs,
  async ({ paths }) => paths.filter((path) => OTHER_DEFINITION.test(path)).map((path) => createUnreadJob(path)),
];

/** Returns `projectChecks` with the read-only commands of the CI definition, and the commands that were left out. */
export async function addCiChecks(files: RepoFiles, projectChecks: Check[]) {
  const jobs = (await Promise.all(CI_READERS.map((readJobs) => readJobs(files)))).flat();
  const checks = [...projectChecks];
  const checkByKey = new Map<string, Check>();
  for (const check of jobs.length > 0 ? projectChecks : []) {
    for (const text of splitCommands(check.text) ?? []) {
      const { keys } = await analyzeCommand(files, check.directory, text);
      for (const key of keys) checkByKey.set(key, check);
    }
  }

  const reasonByCommand = new Map<string, OmittedCheck['reason']>();
  for (const job of jobs) {
    let addedChecks: Check[] = [];
    const seenChecks = new Set<Check>();
    for (const { check, omissionReason: stepReason } of listCommands(files, job)) {
      const analysis: Analysis = stepReason
        ? { keys: [], omissionReason: stepReason }
        : await analyzeCommand(files, check.directory, check.text);
      const { keys, omissionReason } = analysis;
      const isNew = !omissionReason && keys.some((key) => !checkByKey.has(key));
      const existing =
        checks.find((other) => formatCheck(other) === formatCheck(check)) ??
        (isNew || omissionReason ? undefined : checkByKey.get(keys[0] ?? ''));
      if (existing && !seenChecks.has(existing)) {
        seenChecks.add(existing);
        // The job's order is kept, since its tests may need its build.
        const movedChecks = addedChecks.filter((added) => checks.indexOf(added) > checks.indexOf(existing));
        for (const movedCheck of movedChecks) checks.splice(checks.indexOf(movedCheck), 1);
        checks.splice(checks.indexOf(existing), 0, ...movedChecks);
        addedChecks = [];
      } else if (!existing && isNew) {
        seenChecks.add(check);
        checks.push(check);
        addedChecks.push(check);
        for (const key of keys) if (!checkByKey.has(key)) checkByKey.set(key, check);
      }
      if (omissionReason || keys.length > 0)
        reasonByCommand.set(prefixDirectory(check.directory, check.text), omissionReason ?? 'variant');
    }
  }
  const included = new Set(checks.map(formatCheck));
  const omitted = [...reasonByCommand].map(([command, reason]): OmittedCheck => ({ command, reason }));
  return { checks, omitted: omitted.filter(({ command }) => !included.has(normalizeCommand(command))) };
}

/** `npm run test` and `npm test` are one command. */
const normalizeCommand = (command: string): string => command.replace(/\b(npm|pnpm|yarn) run /, '$1 ');
const formatCheck = ({ directory, text }: Check): string => normalizeCommand(prefixDirectory(directory, text));

/** The commands of `job` other than its preparation, each with the directory that it runs in. */
function* listCommands(files: RepoFiles, job: CiJob): Generator<{ check: Check } & Pick<Analysis, 'omissionReason'>> {
  let directory = '.';
  const changeDirectory = (from: string, path: string) => {
    const relativePath = path.replace(/^(['"])(.*)\1$/, '$2');
    const fromRoot = relativePath.replace(/^\$(\{\{\s*github\.workspace\s*\}\}|\{?CI_PROJECT_DIR\}?)/, '.');
    const isAbsolute = fromRoot !== relativePath || posix.isAbsolute(fromRoot);
    return posix.join(isAbsolute ? '' : from, fromRoot, '.');
  };
  for (const step of job) {
    if (step.directory !== undefined) directory = changeDirectory('.', step.directory);
    const commands = splitCommands(step.script);
    if (!commands) {
      const text = step.name ? `step "${step.name}"` : step.script;
      yield { check: { directory: '.', text }, omissionReason: step.omissionReason ?? 'unknown' };
      continue;
    }
    for (const text of commands) {
      const target = /^(?:cd|pushd) (.+)/.exec(text)?.[1];
      if (target) directory = changeDirectory(directory, target);
      if (target || (CI_SETUP_COMMAND.test(text) && !/[;|]/.test(stripQuotedText(text)))) continue;
      const exists = directory === '.' || files.paths.some((path) => path.startsWith(`${directory}/`));
      yield { check: { directory, text }, omissionReason: step.omissionReason ?? (exists ? undefined : 'environment') };
    }
  }
}
