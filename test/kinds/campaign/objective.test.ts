import { expect, test } from 'vitest';
import { detectLanguage } from '../../../src/config/language.ts';
import { readObjective } from '../../../src/kinds/campaign/config/objective.ts';
import { captureInputError, createTempFile, toWindowsText } from '../../config/files.ts';

const readObjectiveText = (content) => readObjective(createTempFile('goal.md', content));

test('an objective saved on Windows is normalized', () => {
  expect(readObjectiveText(toWindowsText('# 目标\n\nAdd a cache'))).toBe('# 目标\n\nAdd a cache');
});

test('an empty, oversized or GBK objective is rejected', () => {
  expect(captureInputError(() => readObjectiveText(' \n'))).toContain('is empty');
  expect(captureInputError(() => readObjectiveText('x'.repeat(2 ** 20 + 1)))).toContain('limit of 1 MB');
  expect(captureInputError(() => readObjectiveText(Buffer.from([0xc4, 0xe3, 0xba, 0xc3])))).toContain(
    'save it as UTF-8',
  );
});

test.each([
  ['给 src/cache/store.ts 的 getUserProfileById 加上 LRU cache', 'zh'],
  ['修复 UserService 的 null pointer exception', 'zh'],
  ['修复这个错误\n```\nError: the file is not in the list of known files\n```', 'zh'],
  ['Rename the button to 提交订单', 'en'],
  ['Show "订单已经成功提交" after checkout', 'en'],
  ['認証機能を追加してください', 'en'],
  ['1234', 'en'],
])('the language of %j is %s', (objective, language) => {
  expect(detectLanguage(objective)).toBe(language);
});
