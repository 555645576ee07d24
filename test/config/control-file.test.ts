import { expect, test } from 'vitest';
import { parseControlFile } from '../../src/config/control-file.ts';
import { prependFrontMatter, splitFrontMatter } from '../../src/config/front-matter.ts';
import { parseYaml } from '../../src/config/yaml.ts';
import { captureInputError, toWindowsText } from './files.ts';

test('the body is the message unless the front matter gives one', () => {
  const text = '---\ncommand: Steer\ntask: 01\nnow: yes\n---\nUse Redis.\nKeep the API.';
  expect(parseControlFile(toWindowsText(text))).toEqual({
    command: 'steer',
    task: '01',
    now: true,
    message: 'Use Redis.\nKeep the API.',
  });
  expect(parseControlFile('---\ncommand: PAUSE\nmessage: Lunch\n---\nNotes')).toEqual({
    command: 'pause',
    message: 'Lunch',
  });
});

test.each([
  ['\n\n---\ncommand: stop\n---', 'control.md:4: command: must be one of pause, resume'],
  ['---\ncommand: replan\n---\n', 'control.md:2: command: replan needs a message'],
  ['---\ncommand: abort\ntask: T1\n---', 'control.md:3: task: goes only with steer'],
  ['---\ncommand: pause\nmesage: x\n---', 'control.md:3: mesage: unknown key; the nearest valid one is "message"'],
  ['---\n---\n', 'command: is required'],
  ['pause', 'control.md:1: must start with YAML front matter'],
])('%j is refused with its reason', (text, message) => {
  expect(captureInputError(() => parseControlFile(text))).toContain(message);
});

test('JavaScript front matter never runs', () => {
  expect(captureInputError(() => parseControlFile('---js\n{command: globalThis.ran = "pause"}\n---'))).toContain(
    'YAML front matter',
  );
  expect(globalThis.ran).toBeUndefined();
});

test.each([{}, { id: '01', note: 'a\n---\nb', verdict: 'true' }])(
  'a body that starts with --- stays body: %j',
  (data) => {
    const body = '---js\n{a: 1}\n---\nText\n';
    const file = splitFrontMatter({ name: 'a.md', text: prependFrontMatter(data, body) });
    expect([parseYaml(file.frontMatter), file.body]).toEqual([data, body]);
  },
);
