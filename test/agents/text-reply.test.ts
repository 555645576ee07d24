import { describe, expect, test } from 'vitest';
import { AGENTS } from '../../src/agents/index.ts';
import { buildCorrectionPrompt, parseTextReply } from '../../src/agents/text-reply.ts';
import { Review } from '../../src/engine/replies.ts';
import { writeFiles } from '../support/files.ts';
import { createAgentCall } from './calls.ts';

const APPROVAL = '{"verdict":"approve"}';

describe('a reply in a message', () => {
  test.each([
    APPROVAL,
    `\`\`\`json\n${APPROVAL}\n\`\`\`\n`,
    `The format was:\n{"verdict":"rework"}\nMy reply:\n\n{\n  "verdict": "approve",\n  "summary": null\n}`,
  ])('is the object that ends %j', (text) => expect(parseTextReply(text)).toStrictEqual({ verdict: 'approve' }));

  test.each([`${APPROVAL}\nis what I would say if it worked.`, `I cannot say ${APPROVAL}`, APPROVAL.slice(0, -1), ''])(
    'is not found in %j',
    (text) => expect(parseTextReply(text)).toBeUndefined(),
  );
});

describe('the correction prompt', () => {
  test('names the invalid field', () => expect(buildCorrectionPrompt({ verdict: 'ok' }, Review)).toContain('verdict'));

  test('is not built for a valid reply', () =>
    expect(buildCorrectionPrompt({ verdict: 'approve' }, Review)).toBeUndefined());
});

test("Gemini CLI's prompt escapes only the references that would attach a file", () => {
  const call = createAgentCall('gemini');
  writeFiles(call.worktree, { 'test/a.js': '' });
  const prompt = AGENTS.gemini.formatPrompt('@test and @test/a.js:12, not @param or @@ -1 +1 @@', call);
  expect(prompt.split('\n')[0]).toBe('\\@test and \\@test/a.js:12, not @param or @@ -1 +1 @@');
});
