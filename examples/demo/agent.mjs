// A scripted agent for the demo, and an example of the protocol: the prompt on stdin, the reply in $CODEARMY_REPLY.
import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const { CODEARMY_ROLE: role, CODEARMY_TASK: task, CODEARMY_RESULTS: results, CODEARMY_REPLY: replyFile } = process.env;
const prompt = readFileSync(0, 'utf8');
const read = (file) => readFileSync(file, 'utf8');

const TASKS = {
  async T001() {
    await write('src/lines.js', 'export const lines = (text) => text.match(/[^\\n]*\\n|[^\\n]+/g)?.length ?? 0;\n');
    await addToReport('lines', "report('a\\nb').lines, 2");
    return 'Added `lines`.';
  },
  async T002() {
    // The first attempt forgets about case, and the reviewer sends it back.
    const fold = prompt.includes('lower-case the text') ? '.toLowerCase()' : '';
    await write(
      'src/top.js',
      `import { wordsOf } from './words.js';

export function top(text) {
  const counts = new Map();
  for (const word of wordsOf(text${fold})) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}
`,
    );
    await addToReport('top', "report('a b b').top, 'b'");
    return 'Added `top`.';
  },
  async T003() {
    await write(
      `${results}/notes.md`,
      '- `words`: how many words\n- `lines`: how many lines\n- `top`: the most common word\n',
    );
    return 'Listed the fields in notes.md.';
  },
  async T004() {
    await say('Reading what T003 delivered');
    appendFileSync(
      'README.md',
      `\n\`report(text)\` gives:\n\n${read(`${results}/../../../../P01/tasks/T003/results/notes.md`)}`,
    );
    return 'Described each field.';
  },
};

const ROLES = {
  async planner() {
    await say('Reading the repository');
    return JSON.parse(read(new URL('plan.json', import.meta.url)));
  },
  executor: async () => ({ status: 'done', summary: await TASKS[task]() }),
  async reviewer() {
    await say('Reading the diff');
    if (task !== 'T002' || read('src/top.js').includes('toLowerCase')) return { verdict: 'approve' };
    return { verdict: 'rework', findings: ['src/top.js counts "The" and "the" apart: lower-case the text first.'] };
  },
};

const reply = await (ROLES[role] ?? (() => say('Reading the record').then(() => ({ verdict: 'approve' }))))();
writeFileSync(replyFile, JSON.stringify({ ...reply, cost_usd: 0 }));

/** T001 and T002 both rewrite the same line here, so whichever lands second meets a conflict, and this resolves it. */
async function addToReport(name, expectation) {
  const measures = ['lines', 'top'].filter((each) => existsSync(`src/${each}.js`));
  const imports = measures.map((each) => `import { ${each} } from './${each}.js';\n`).join('');
  const fields = measures.map((each) => `, ${each}: ${each}(text)`).join('');
  await write(
    'src/report.js',
    `${imports}import { wordsOf } from './words.js';\n\nexport const report = (text) => ({ words: wordsOf(text).length${fields} });\n`,
  );
  const header = read('test/report.test.js').split('\n\n')[0];
  await write(`test/${name}.test.js`, `${header}\n\ntest('reports ${name}', () => assert.equal(${expectation}));\n`);
}

async function write(file, text) {
  await say(`Writing ${file.replace(results, 'results')}`);
  writeFileSync(file, text);
}

/** The pause lets the live view be seen. */
async function say(text) {
  console.log(text);
  await sleep(500);
}
