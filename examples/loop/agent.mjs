// A scripted implementer and checker for `codearmy demo loop`. The first round forgets accents, and the checker notices.
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const { CODEARMY_ROLE: role, CODEARMY_TASK: task, CODEARMY_REPLY: replyFile } = process.env;
const prompt = readFileSync(0, 'utf8');
const FINDING = 'slugify("Café") must be "cafe": remove accents before dropping other characters.';

async function implement() {
  if (task === 'slugify-docs') {
    await say('Writing README.md');
    appendFileSync('README.md', "\n`slugify('Café au lait!')` gives `cafe-au-lait`.\n");
    return { status: 'done', summary: 'Added an example to the README.' };
  }
  await say('Writing src/slugify.js');
  const isTold = prompt.includes(FINDING);
  const unaccented = isTold ? ".normalize('NFD').replace(/\\p{M}/gu, '')" : '';
  const body = `title${unaccented}.toLowerCase().match(/[a-z0-9]+/g)?.join('-') ?? ''`;
  writeFileSync('src/slugify.js', `export const slugify = (title) => ${body};\n`);
  const [title, slug] = isTold ? ['Café', 'cafe'] : ['A  B!', 'a-b'];
  appendFileSync('test/slugify.test.js', `test('${title}', () => assert.equal(slugify('${title}'), '${slug}'));\n`);
  return { status: 'done', summary: isTold ? 'Removed accents.' : 'Lower-cased the words and joined them.' };
}

async function check() {
  await say('Trying slugify on a few titles');
  const { slugify } = await import(pathToFileURL('src/slugify.js'));
  return slugify('Café') === 'cafe' ? { verdict: 'approve' } : { verdict: 'rework', findings: [FINDING] };
}

writeFileSync(replyFile, JSON.stringify({ ...(await (role === 'executor' ? implement() : check())), cost_usd: 0 }));

/** The pause lets the live view be seen. */
async function say(text) {
  console.log(text);
  await sleep(500);
}
