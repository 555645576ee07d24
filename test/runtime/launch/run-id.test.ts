import { expect, test } from 'vitest';
import { validateId } from '../../../src/lib/ids.ts';
import { slugifyTitle } from '../../../src/runtime/launch/run-id.ts';

test.each([
  ['Add a cache to the API', 'add-a-cache-to'],
  ['给 API 加缓存', 'api'],
  ['给接口加上缓存，并补充测试。', '给接口加上缓存'],
  ['【紧急】修复 2 个问题', '紧急-修复-2-个问题'],
  ['缓'.repeat(50), '缓'.repeat(16)],
])('the title %s gives the id %s', (title, id) => {
  expect([slugifyTitle(title), validateId(id)]).toEqual([id, undefined]);
});
