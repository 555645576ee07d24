// Stands in for a model in every role. One note trips the gate, one is refined, and one goes to the graveyard.
import { readFileSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const { CODEARMY_ROLE: role, CODEARMY_ATTEMPT: attempt, CODEARMY_OUTPUT: output } = process.env;
const { slug, title, hint = 'look at each item in turn' } = JSON.parse(readFileSync(process.env.CODEARMY_ITEM, 'utf8'));
const note = () => readFileSync(output, 'utf8');

const ROLES = {
  researcher: () => ({ status: 'done', summary: `The idea of ${title}: ${hint}.` }),
  writer() {
    const leak = slug === 'quicksort' && attempt === '1' ? ' We use it in Project Nightjar.' : '';
    const example = slug === 'dijkstra' ? 'Left to the reader.' : 'Try it on 3, 1, 2.';
    const sections = [`# ${title}`, '## Idea', `In short, ${hint}.${leak}`, '## Cost', 'Count the comparisons.'];
    writeFileSync(output, `${[...sections, '## Example', example].join('\n\n')}\n`);
    return { status: 'done', summary: `Wrote ${output}.` };
  },
  refiner() {
    writeFileSync(output, note().replace('Left to the reader.', 'With A-B 1, B-C 1 and A-C 3, C settles at 2.'));
    return { status: 'done', summary: 'Filled in the example.' };
  },
};

function review() {
  if (slug === 'linear-sort' && role !== 'beginner')
    return { verdict: 'reject', score: 1, findings: ['Sorting by comparisons needs n log n of them.'] };
  if (role === 'beginner' && note().includes('Left to the reader.'))
    return { verdict: 'refine', score: 3, findings: ['Example: there is none. Walk through a small graph.'] };
  return { verdict: 'pass', score: role === 'engineer' ? 5 : 4 };
}

console.log(`Working on ${title}`);
await sleep(100);
writeFileSync(process.env.CODEARMY_REPLY, JSON.stringify({ ...(ROLES[role] ?? review)(), cost_usd: 0 }));
