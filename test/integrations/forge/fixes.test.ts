import { describe, expect, test } from 'vitest';
import { FIX_MESSAGES } from '../../../src/integrations/forge/fixes/messages.ts';
import { renderReply } from '../../../src/integrations/forge/fixes/replies.ts';
import {
  countRounds,
  findFixSettings,
  getRoundId,
  isResultFromRound,
} from '../../../src/integrations/forge/fixes/rounds.ts';
import { campaignModel } from '../../../src/kinds/campaign/model/index.ts';
import { trialsModel } from '../../../src/kinds/trials/model/index.ts';

const gitlab = { url: 'https://gitlab.example.com', project: 'group/app' };

describe('findFixSettings', () => {
  const findSettings = (config, model = campaignModel) => findFixSettings({ spec: { config }, model });

  test('a configured project alone enables no fix rounds', () => {
    expect(findSettings({ gitlab })).toBeUndefined();
  });

  test('a request or the section enables them, for a kind of run that takes follow-ups', () => {
    const requested = { gitlab: { ...gitlab, isRequested: true } };
    expect(findSettings(requested)).toEqual({ autoFix: true, maxFixRounds: 3 });
    expect(findSettings({ gitlab, pullRequest: { maxFixRounds: 1 } })).toEqual({ autoFix: true, maxFixRounds: 1 });
    expect(findSettings(requested, trialsModel)).toBeUndefined();
  });
});

describe('countRounds', () => {
  const ids = [getRoundId('ci', 'a'), 'manual', getRoundId('review', '1'), getRoundId('conflict', 'b')];
  const history = { controls: ids.map((id, at) => ({ at, control: { id, command: 'followup' } })) };
  const countSince = (requestedAt) =>
    countRounds({ spec: { config: { gitlab: { ...gitlab, requestedAt } } }, history });

  test("a person's follow-up and `pr` each reset the count", () => {
    expect([countSince(undefined), countSince(3), countSince(4)]).toEqual([2, 1, 0]);
  });

  test("the result is a round's until a person gives a follow-up or runs `pr`", () => {
    const checkResult = (requestedAt, controls) =>
      isResultFromRound({ spec: { config: { gitlab: { ...gitlab, requestedAt } } }, history: { controls } });
    const { controls } = history;
    expect([checkResult(0, controls), checkResult(4, controls), checkResult(0, controls.slice(0, 2))]).toEqual([
      true,
      false,
      false,
    ]);
  });
});

describe('renderReply', () => {
  test.each([
    [{ commit: 'abc', status: 'fixed' }, /^Fixed in abc\..*Reason/s, true],
    [{ commit: 'abc', status: 'declined' }, /^No change was made\..*Reason/s, false],
    [{ commit: 'abc', status: null }, /landed as abc/, false],
    [{ commit: null, status: 'fixed' }, /^No change was made\./, false],
    [{ commit: null, status: 'fixed', isDone: false }, /cancelled or failed\.$/, false],
  ])('only a claimed fix with a commit resolves its thread: %j', (outcome, pattern, shouldResolve) => {
    expect(renderReply(FIX_MESSAGES.en, { isDone: true, explanation: 'Reason', ...outcome })).toEqual({
      markdown: expect.stringMatching(pattern),
      shouldResolve,
    });
  });
});
