import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { readBatchFile } from '../../../src/kinds/batch/config/file.ts';
import { readQueue } from '../../../src/kinds/batch/config/queue.ts';
import { KINDS } from '../../../src/kinds/index.ts';
import { captureInputError, createTempFile, toWindowsText } from '../../config/files.ts';

const BATCH_FILE = `queues: queue
output: notes/{{path|all}}/{{slug}}.md
stages:
  - { role: writer, prompt: "{{title}}" }
`;

function readItems(text) {
  const file = createTempFile('batch.yaml', BATCH_FILE);
  writeFileSync(join(dirname(file), 'queue'), text);
  const { batch } = readBatchFile(file, KINDS);
  return readQueue(batch.queues[0], batch);
}

test.each([
  ['JSON Lines', '{"slug":"a","title":"One, two"}\n{"slug":7,"title":"三"}'],
  ['JSON Lines from Windows', toWindowsText('{"Slug":"a","title":"One, two"}\n\n{"slug":"7","title":"三"}')],
  ['CSV', 'slug,title\na,"One, two"\n7,三\n'],
  ['CSV from Windows', toWindowsText('Slug, Title,\n a ,"One, two",\n,,\n7,三,')],
  ['semicolons', 'sep=;\nslug;title\na;One, two\n7;三'],
  ['tabs under a title', 'My queue\n\ntitle\tslug\nOne, two\ta\n三\t7'],
])('a queue in the format %s parses to the same items', (_, text) => {
  expect(readItems(text).map(({ fields }) => fields)).toEqual([
    { slug: 'a', title: 'One, two' },
    { slug: '7', title: '三' },
  ]);
});

test('a row with an empty optional cell, or a slug such as "sum" with a title, is an item', () => {
  expect(readItems('slug,title,path\na,A,\nsum,Adding numbers,b')).toHaveLength(2);
});

test('a slug that is listed twice is one item, with its last fields', () => {
  expect(readItems('slug,title\na,Old\nb,B\na,New')).toMatchObject([
    { listed: 2, fields: { title: 'New' } },
    { slug: 'b' },
  ]);
});

test.each([
  ['{"slug":"a","title":"A"}\n\n{"slug":', 'queue:3: each line must be one JSON object'],
  ['slug,title\na,"Two\nlines"\n,B', 'queue:4: the item has no slug'],
  ['slug,title\na,A\nb,"B\nc,C', 'queue:3: a quoted cell does not end'],
  ['slug,title\na,One, two', 'queue:2: has more cells than the header'],
  ['slug,title,words\na,A,5\nTotal,1,5', 'queue:3: "Total" could be an item or a total'],
  ['slug,title\nBasics,\na,A', 'queue:2: "Basics" could be an item or a title or a note'],
  ['slug,title\na,#REF!', 'a failed formula'],
  ['slug,title,path\na,A,b\nslug,title,owner', 'the header of another table'],
  ['name,title\na,A', 'has no "slug" column'],
  ['slug,titel\na,A', 'uses {{title}}, which a lacks (its nearest field is "titel")'],
  ['slug,title\na,A\nA,B', 'only in case'],
  ['slug,title\n../a,A', 'must start with a letter or digit'],
  ['slug,title,path\na,A,../..', 'is outside the repository'],
  ['slug,title,path\na,A,.GIT/hooks', 'is inside .git'],
])('the queue %j is rejected', (text, message) => {
  expect(captureInputError(() => readItems(text))).toContain(message);
});

test.each([
  ['gate: { commands: "lint {{slug}}" }', 'batch.yaml:5: gate.commands: cannot hold a {{field}}'],
  ['panel: [writer]', 'batch.yaml:5: panel[0]: writer writes, so it cannot also judge'],
  ['panel: [{ role: a, promt: b }]', 'the nearest valid one is "prompt"'],
  ['roles: { writter: { model: m } }', 'the nearest one in use is "writer"'],
  ['  - { role: editor, prompt: "{{editor}}" }', 'has not run by then'],
  ['size: 0', 'must be a whole number from 1 to 500'],
])('a batch file with %j is rejected', (line, message) => {
  expect(captureInputError(() => readBatchFile(createTempFile('batch.yaml', BATCH_FILE + line), KINDS))).toContain(
    message,
  );
});

test('a batch file has defaults, and accepts general settings too', () => {
  const text = `${BATCH_FILE}parallel: 2\nroles: { writer: { agent: codex, instructions: Be brief } }`;
  const { batch, layer } = readBatchFile(createTempFile('batch.yaml', toWindowsText(text)), KINDS);
  expect(batch).toMatchObject({ size: 20, minQueue: 8, refiner: { sections: 2, times: 2 } });
  expect([layer.parallel, layer.roles.refiner]).toEqual([2, { agent: 'codex' }]);
});
