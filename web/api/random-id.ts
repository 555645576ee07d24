/** `crypto.randomUUID` is unavailable over plain HTTP to another machine. */
export const createRandomId = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');
