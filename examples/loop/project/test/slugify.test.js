import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slugify } from '../src/slugify.js';

test('joins words with hyphens', () => assert.equal(slugify('hello world'), 'hello-world'));
