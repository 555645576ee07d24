// Scripted agents for the demo. They only write code and opinions: every number comes from bench.js.
import { readFileSync, writeFileSync } from 'node:fs';

const { CODEARMY_ROLE: role, CODEARMY_REPLY: replyFile } = process.env;
const prompt = readFileSync(0, 'utf8');

const IDEAS = [
  {
    title: 'Remember addresses in a set',
    hypothesis: 'Searching the result for each address is quadratic. A set finds it in constant time.',
    tags: ['data-structure'],
    edit: () => 'export const unique = (addresses) => [...new Set(addresses)];\n',
  },
  {
    title: 'Compare neighbours only',
    hypothesis: 'Duplicates tend to arrive together, so comparing each address with the one before is enough.',
    tags: ['approximation'],
    edit: () =>
      'export const unique = (addresses) => addresses.filter((address, i) => address !== addresses[i - 1]);\n',
  },
  {
    title: 'Count with an index',
    hypothesis: 'An indexed loop avoids the cost of the iterator.',
    tags: ['micro'],
    edit: (source) =>
      source.replace(
        'for (const address of addresses) {',
        'for (let i = 0; i < addresses.length; i++) {\n    const address = addresses[i];',
      ),
  },
];

function reply() {
  if (role === 'planner') return { hypotheses: IDEAS };
  if (role === 'executor') {
    const { title, edit } = IDEAS.find(({ hypothesis }) => prompt.includes(hypothesis));
    writeFileSync('src/unique.js', edit(readFileSync('src/unique.js', 'utf8')));
    return { status: 'done', summary: `${title}.` };
  }
  return role === 'results_reviewer'
    ? { verdict: 'concern', findings: ['No metric covers the memory that the set takes.'] }
    : { verdict: 'approve' };
}

writeFileSync(replyFile, JSON.stringify({ ...reply(), cost_usd: 0 }));
