import { expect, test } from 'vitest';
import { COMMAND_MESSAGES } from '../../src/engine/commands/messages.ts';
import { parseCommand } from '../../src/engine/commands/parse.ts';

test.for([
  ['/alice hold', { command: 'pause' }],
  ['\uFEFF\r\n /CodeArmy PAUSE --now lunch\r\n', { command: 'pause', now: true, message: 'lunch' }],
  ['/alice status.', { command: 'status' }],
  ['/alice cancel trial-2', { command: 'cancel', task: 'trial-2' }],
  [
    '/alice accept --run speed trial-1 fastest',
    { command: 'accept', run: 'speed', task: 'trial-1', message: 'fastest' },
  ],
  ['/alice retry T1 --run=a', { command: 'retry', task: 'T1', run: 'a' }],
  ['/alice steer never pass --now', { command: 'steer', message: 'never pass --now' }],
  ['/alice steer "a" is wrong', { command: 'steer', message: '"a" is wrong' }],
  ['/codearmy answer "use port 80" --task T3', { command: 'answer', task: 'T3', message: 'use port 80' }],
  ['/codearmy steer —task T3 “短一些” —now', { command: 'steer', task: 'T3', now: true, message: '短一些' }],
  [
    '> Which?\n\n/alice answer\r\nThis:\r\n```\n/alice abort\n```',
    { command: 'answer', message: 'This:\n```\n/alice abort\n```' },
  ],
  ['```\ncode\n```\n/alice resume', { command: 'resume' }],
])('%j is read as a command', ([text, command]) => {
  expect(parseCommand(text)).toEqual(command);
});

test.for([
  'Should I write /alice abort?',
  '/alicex abort',
  '> /alice abort',
  '> He wrote:\n/alice abort',
  '>>>\n\n/alice abort\n>>>',
  '`/alice abort`',
  'Try `this:\n/alice abort\n`',
  '    /alice abort',
  '\t/alice abort',
  '````\n```\n/alice abort\n```\n````',
  '- ~~~sh\n  /alice abort\n  ~~~',
  '<!--\n\n/alice abort\n-->',
  '<blockquote>\n\n/alice abort\n</blockquote>',
])('%j is not a command', (text) => {
  expect(parseCommand(text)).toBeUndefined();
});

test.for([
  ['/alice', 'retry|cancel|accept|takeover TASK'],
  ['/alice puase', '"puase" is not a command. Did you mean pause?'],
  ['/alice constructor', '"constructor" is not a command.\n'],
  ['/alice cancel', 'Name a task'],
  ['/alice steer --now ""', 'Some text must follow'],
  ['/alice abort --task T1', 'abort does not take "--task T1"'],
  ['/alice resume --budget 5', 'resume does not take "--budget"'],
  ['/alice cancel T1\n/alice cancel T2', 'one command to a message'],
])('%j gives a usage error', ([text, explanation]) => {
  expect(parseCommand(text).formatUsageError(COMMAND_MESSAGES.en)).toContain(explanation);
});

test('a message above the length limit of a control is rejected', () => {
  expect(parseCommand(`/alice steer ${'`< '.repeat(300_000)}`).formatUsageError(COMMAND_MESSAGES.zh)).toContain(
    '100000',
  );
});
