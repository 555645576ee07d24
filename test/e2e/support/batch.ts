import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { getRunPaths } from '../../../src/platform/home/paths.ts';
import { writeFiles } from '../../support/files.ts';
import { type AgentScript, registerScript } from './agents.ts';
import { createId, type TestEnvironment } from './environment.ts';

export const formatJsonLines = (...items) =>
  items.map((item) => `${JSON.stringify(typeof item === 'string' ? { slug: item } : item)}\n`).join('');

export const createWriteAction = (text: string) => ({ sh: `mkdir -p notes; printf '${text}' >"$CODEARMY_OUTPUT"` });

export const createVoteAction = (verdict: string, score: number, ...findings: string[]) => ({
  reply: { verdict, score, findings },
});

/** A batch whose files are outside its repository. By default the writer writes one line and reviewers pass it. */
export function createBatch(
  environment: TestEnvironment,
  { settings = {}, files, agent = () => undefined, project = environment.createRepo() }: BatchOptions,
) {
  const id = createId('batch');
  const dir = join(environment.dir, id);
  const { calls, spec } = registerScript(
    async (call) =>
      (await agent(call)) ??
      (call.role === 'writer' ? createWriteAction(`${call.task}\\n`) : createVoteAction('pass', 5)),
  );
  const defaults = {
    queues: 'queue.jsonl',
    output: 'notes/{{slug}}.md',
    stages: [{ role: 'writer', prompt: 'Write {{slug}}' }],
    min_queue: 0,
    sandbox: false,
    roles: { executor: spec, reviewer: spec },
  };
  const writeInputFiles = (contents: Record<string, string>) => writeFiles(dir, contents);
  const configure = (changes) =>
    writeInputFiles({ 'batch.yaml': JSON.stringify({ ...defaults, ...settings, ...changes }) });
  configure({});
  writeInputFiles(files);

  const paths = getRunPaths(environment.home, id);
  const start = (...args: string[]) =>
    environment.runCli(['batch', join(dir, 'batch.yaml'), ...args], { cwd: project.path });
  const expectExitAndParseStatus = async (exitCode: number, command) => {
    const result = await command;
    expect(result.exitCode, result.all).toBe(exitCode);
    return JSON.parse(result.stdout);
  };
  const readRecordFile = (file: string) =>
    existsSync(join(paths.record, file)) ? readFileSync(join(paths.record, file), 'utf8') : '';
  return {
    id,
    dir,
    calls,
    project,
    paths,
    branch: `codearmy/${id}`,
    writeInputFiles,
    configure,
    start,
    readRecordFile,
    runAndExpectExit: (exitCode: number, ...args: string[]) =>
      expectExitAndParseStatus(exitCode, start('--id', id, '--json', ...args)),
    resumeAndExpectExit: (exitCode: number, ...args: string[]) =>
      expectExitAndParseStatus(exitCode, start('--resume', '--json', ...args)),
    watchAndExpectExit: (exitCode: number) =>
      expectExitAndParseStatus(exitCode, environment.runCli(['watch', id, '--json'])),
    getCalledRoles: (task: string) => calls.filter((call) => call.task === task).map(({ role }) => role),
    readLandedFile: (file: string) => project.runGit('show', `codearmy/${id}:${file}`),
    readGraveyard: () =>
      readRecordFile('graveyard.jsonl')
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}

interface BatchOptions {
  settings?: object;
  files: Record<string, string>;
  agent?: AgentScript;
  project?: ReturnType<TestEnvironment['createRepo']>;
}
