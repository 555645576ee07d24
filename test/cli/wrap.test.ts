import { expect, test } from 'vitest';
import { formatField } from '../../src/cli/view/layout.ts';
import { wrapToTerminal } from '../../src/cli/view/wrap.ts';

const wrapNarrow = (text) => wrapToTerminal(text, { isTTY: true, columns: 30 }).split('\n');

test('words wrap under their value, colours have zero width, and a pipe gets each line whole', () => {
  const [line] = formatField('Questions', 'Which of the two caches should be kept?');
  expect(wrapNarrow(line)).toEqual([
    '  Questions Which of the two',
    '            caches should be',
    '            kept?',
  ]);
  expect(wrapNarrow('\u001b[32mCompleted\u001b[39m with thirty columns, no more')).toEqual([
    '\u001b[32mCompleted\u001b[39m with thirty columns,',
    '  no more',
  ]);
  expect(wrapToTerminal(line, { isTTY: false, columns: 30 })).toBe(line);
});

test('Chinese wraps between characters, and no line begins with a comma', () => {
  expect(wrapNarrow(formatField('Reason', '给所有的接口加上缓存并且补充新测试，再发布')[0])).toEqual([
    '  Reason    给所有的接口加上缓',
    '            存并且补充新测试，',
    '            再发布',
  ]);
  expect(wrapNarrow(formatField('Reason', '给所有接口加上缓存，再发布')[0])[1]).toBe('            存，再发布');
});

test.each([
  ['  Next      ', 'codearmy answer cache "…" --task T002'],
  ['Nothing runs. Start it with: ', 'codearmy resume cache --budget 40'],
  ['  Unlanded  ', 'git fetch /a/b.git refs/codearmy/T001'],
  ['  Record    ', '/home/me/my runs/给接口加上缓存/reports'],
  ['It was kept; drop it with ', '`codearmy clean cache --force`.'],
  ['The request is at ', 'https://lab.example/a/b/-/merge_requests/1'],
])('%s%s is not broken, so that it can be copied', (prefix, unbreakableText) => {
  expect(wrapNarrow(prefix + unbreakableText).at(-1)).toContain(unbreakableText);
});
