import assert from 'node:assert/strict';
import test from 'node:test';
import { report } from '../src/report.js';

test('counts words', () => assert.equal(report('one two').words, 2));
