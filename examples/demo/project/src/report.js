import { wordsOf } from './words.js';

export const report = (text) => ({ words: wordsOf(text).length });
