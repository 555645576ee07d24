export const wordsOf = (text) => text.match(/\S+/g) ?? [];
