import { expect, test } from 'vitest';
import { parseReply, toStrictSchema } from '../../src/agents/schema.ts';
import * as replies from '../../src/engine/replies.ts';

test.each(Object.entries(replies))("%s obeys OpenAI's rules for strict schemas", (_, reply) => {
  const schema = JSON.parse(toStrictSchema(reply), (key, node) => {
    expect(['oneOf', 'allOf', 'not', '$schema']).not.toContain(key);
    if (node?.type === 'object') {
      expect(node).toMatchObject({ required: Object.keys(node.properties), additionalProperties: false });
    }
    return node;
  });
  expect(schema.type).toBe('object');
});

test('only an optional field may be null', () => {
  const { verdict, summary } = JSON.parse(toStrictSchema(replies.Review)).properties;
  expect(verdict).toEqual({ type: 'string', enum: ['approve', 'rework'] });
  expect(summary.anyOf).toEqual([expect.objectContaining({ type: 'string' }), { type: 'null' }]);
});

test('a null field of a reply is absent', () => {
  expect(parseReply('{"status":"done","blocked":null}')).toStrictEqual({ status: 'done' });
});
