// After a change to a prompt, run `npm test -- test/e2e/prompts.test.ts --update` and review the diff of prompts/.
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { type AgentAction, type AgentCall, createPlannedTask } from './support/agents.ts';
import { createBatch, formatJsonLines } from './support/batch.ts';
import { createSharedServiceEnvironment } from './support/environment.ts';
import { createDeferred, expectExit } from './support/faults.ts';
import { expectToContainAll, getPrompts, runAndExpectExit, waitForLandedTask } from './support/outcome.ts';

const environment = await createSharedServiceEnvironment();
afterAll(environment.close);

const SNAPSHOT_DIRECTORY = join(import.meta.dirname, 'prompts');

const createDoneAction = (sh: string, summary: string, fields = {}) => ({
  sh,
  reply: { status: 'done', summary, ...fields },
});
const createAnswer = (finding: number, decision: string, reason: string) => ({ finding, decision, reason });

describe('a campaign with reworks, disputes and a conflict', () => {
  const createTask = (id: string, title: string, goal: string, files: string[]) =>
    createPlannedTask(id, { title, goal, files, acceptance: [`${files[0]} has the new text`] });
  const plan = {
    acceptance: ['Both greetings are listed and documented'],
    risks: ['Callers may rely on the order of greetings.txt'],
    glossary: [{ term: 'greeting', definition: 'One line of greetings.txt' }],
    design_notes: ['greetings.txt has one `language=text` a line. `sh check.sh` validates it.'],
    phases: [
      {
        id: 'P01',
        title: 'Greetings',
        tasks: [
          createTask('French', 'Add French', 'Add the French greeting, and remove old.txt.', [
            'greetings.txt',
            'old.txt',
          ]),
          createTask('German', 'Add German', 'Add the German greeting, and cite its source.', [
            'greetings.txt',
            '*.md',
          ]),
        ],
      },
      { id: 'P02', title: 'Docs', tasks: [createTask('Docs', 'List the languages', 'List them.', ['*.md'])] },
    ],
  };
  const actions: Record<string, AgentAction> = {
    'run-planner-1': { reply: { ...plan, phases: plan.phases.slice(0, 1) } },
    'run-plan_reviewer-1': {
      reply: {
        verdict: 'rework',
        findings: [{ problem: 'No task writes the docs.', evidence: 'No goal names them.' }],
      },
    },
    'run-planner-2': { reply: plan },
    'French-executor-1': createDoneAction('echo "fr Salut" >> greetings.txt; rm old.txt', 'Added a French line.'),
    'French-debugger-2': createDoneAction('printf "en=Hello\\nfr=Salut\\n" > greetings.txt', 'Added fr=Salut.'),
    'French-reviewer-1': {
      reply: {
        verdict: 'rework',
        findings: [
          { problem: 'Salut is informal; use Bonjour.', evidence: 'greetings.txt:2 is fr=Salut' },
          { problem: 'Keep old.txt.', evidence: 'The diff deletes it.' },
        ],
        notes: ['The lines could be sorted.'],
      },
    },
    'French-executor-3': createDoneAction('', 'Added the French greeting, and removed old.txt.', {
      disputes: [
        { finding: 1, evidence: 'The task names no register.' },
        { finding: 2, evidence: 'The goal asks for its removal.' },
      ],
    }),
    'French-reviewer-2': { reply: { verdict: 'approve', answers: [createAnswer(2, 'withdrawn', 'It does.')] } },
    'French-reviewer-3': {
      reply: {
        verdict: 'approve',
        answers: [createAnswer(1, 'upheld', 'Line 1 is formal.'), createAnswer(2, 'withdrawn', 'It does.')],
      },
    },
    'French-executor-4': createDoneAction('printf "en=Hello\\nfr=Bonjour\\n" > greetings.txt', 'Added fr=Bonjour.'),
    'German-executor-1': createDoneAction(
      'echo de=Hallo >> greetings.txt; echo Duden > SOURCES.md; echo Hallo >> old.txt',
      'Added de=Hallo and its source.',
    ),
    'German-reviewer-1': { reply: { verdict: 'approve', notes: ['The source has no edition.'] } },
    'German-executor-2': createDoneAction(
      'printf "en=Hello\\nfr=Bonjour\\nde=Hallo\\n" > greetings.txt; echo Unrelated >> README.md',
      'Added de=Hallo after the French line, and its source.',
    ),
    'Docs-executor-1': createDoneAction('echo "en, fr, de" >> README.md', 'Listed the three languages.'),
  };
  const getCallName = ({ task = 'run', role, attempt }: AgentCall) => `${task}-${role}-${attempt}`;

  const germanStart = createDeferred();
  const run = environment.createCampaign({
    files: {
      'README.md': 'Greetings\n',
      'greetings.txt': 'en=Hello\n',
      'old.txt': 'Hello\n',
      'check.sh': 'echo "Checking greetings.txt"; ! grep -v = greetings.txt\n',
    },
    config: { parallel: 2, verify: ['sh check.sh'] },
    async agent(call) {
      const name = getCallName(call);
      // Each task's first prompt is built while the other is active, and French lands before German takes a step.
      if (name === 'French-executor-1') await germanStart.promise;
      if (name === 'German-executor-1') {
        germanStart.resolve();
        await waitForLandedTask(run, 'French');
      }
      return actions[name];
    },
  });
  beforeAll(() => runAndExpectExit(0, run));

  /** Replaces what differs between runs: the temporary directory, ids, object names, and the numbers in step keys. */
  function normalizePrompt(prompt: string): string {
    const commits = [...new Set(prompt.match(/\b[0-9a-f]{40}\b/g))];
    return `${prompt}\n`
      .replaceAll(environment.home.root, '<home>')
      .replaceAll(run.id, '<run>')
      .replaceAll(basename(run.project.path), '<repo>')
      .replace(/\b[0-9a-f]{40}\b/g, (commit) => `<commit ${commits.indexOf(commit) + 1}>`)
      .replace(/^index [0-9a-f]+\.\.[0-9a-f]+/gm, 'index <blobs>')
      .replace(/(\/steps\/\w+)\.\d+\./g, '$1.<number>.');
  }

  test('each prompt matches its snapshot', async () => {
    for (const call of run.calls)
      await expect(normalizePrompt(call.prompt)).toMatchFileSnapshot(
        join(SNAPSHOT_DIRECTORY, `${getCallName(call)}.txt`),
      );
  });

  test('each snapshot belongs to a call', () => {
    const expectedFiles = run.calls.map((call) => `${getCallName(call)}.txt`);
    expect(expectedFiles).toEqual(expect.arrayContaining(readdirSync(SNAPSHOT_DIRECTORY)));
  });

  test.each(['executor', 'reviewer'])('every %s prompt is the same up to its task, with no path of a run', (role) => {
    const prefixes = new Set(getPrompts(run, role).map((prompt) => prompt.slice(0, prompt.indexOf('## Task '))));
    expect(prefixes.size).toBe(1);
    expectToContainAll([...prefixes][0], 'design notes', '## Your reply');
    expect([...prefixes][0]).not.toContain(environment.dir);
  });

  test('an approval with an unanswered or an upheld dispute is not an approval', async () => {
    const { attempts } = JSON.parse((await run.runCommand('show', 'French', '--json')).stdout);
    expect(attempts[2].steps.filter(({ kind }) => kind === 'review')).toMatchObject([
      { result: 'failed', note: expect.stringContaining('dispute of finding 1') },
      {
        result: 'rework',
        findings: ['Salut is informal; use Bonjour.'],
        evidence: ['Line 1 is formal.'],
        disputes: [{ decision: 'upheld' }, { decision: 'withdrawn' }],
      },
    ]);
  });

  test('the review after a conflict has every unreviewed edit, and no approved one', () => {
    const prompt = getPrompts(run, 'reviewer', 'German')[1];
    expectToContainAll(prompt, '-=======', '+Unrelated', '+++ b/old.txt');
    expect(prompt).not.toContain('+Duden');
  });

  test('the reports have the disputes, and the notes of the approval before a conflict', () => {
    expectToContainAll(run.readRecordFile('phases/P01/tasks/French/reviews/R002.md'), 'Upheld: Line 1', 'Withdrawn:');
    expect(run.readRecordFile('reports/final-report.md')).toContain('The source has no edition.');
  });
});

describe('a dispute that changes no file', () => {
  const finding = { problem: 'It is wrong.', evidence: 'Line 1' };
  const disputeAction = createDoneAction('', 'No edit is needed.', {
    disputes: [{ finding: 1, evidence: 'See above' }],
  });

  test("reaches a batch's panel", async () => {
    const run = createBatch(environment, {
      settings: { panel: ['critic'] },
      files: { 'queue.jsonl': formatJsonLines('note') },
      agent({ role, attempt }) {
        if (role !== 'critic') return role === 'refiner' ? disputeAction : undefined;
        if (attempt === 1) return { reply: { verdict: 'refine', score: 3, findings: [finding] } };
        return { reply: { verdict: 'pass', score: 5, answers: [createAnswer(1, 'withdrawn', 'Agreed')] } };
      },
    });
    expect((await run.runAndExpectExit(0)).batch.landed).toBe(1);
    expect(run.getCalledRoles('note')).toEqual(['writer', 'critic', 'refiner', 'critic']);
  });

  test("reaches a loop's checker, and does not stall the loop", async () => {
    const run = environment.createCampaign({
      agent({ role, attempt }) {
        if (role === 'executor') return attempt === 1 ? { reply: { status: 'unchanged' } } : disputeAction;
        if (attempt === 1) return { reply: { verdict: 'rework', findings: [finding] } };
        const answers = [createAnswer(1, attempt === 2 ? 'upheld' : 'withdrawn', 'Checked again')];
        return { reply: { verdict: attempt === 2 ? 'rework' : 'approve', answers } };
      },
    });
    const args = ['loop', '--config', run.configFile, '--name', run.id, '--requirement', 'Greet', '--rounds', '3'];
    await expectExit(environment.runCli(args, { cwd: run.project.path }));
    expect(run.getCalledRoles()).toEqual(Array(3).fill(['executor', 'reviewer']).flat());
  });
});
