import assert from 'node:assert/strict';
import test from 'node:test';
import { unique } from '../src/unique.js';

// Too weak, like many real tests. The accuracy gate is there for what it misses.
test('drops a repeated address', () => assert.deepEqual(unique(['a', 'a', 'b']), ['a', 'b']));
