/** Each address once, in the order of first appearance. */
export function unique(addresses) {
  const found = [];
  for (const address of addresses) {
    if (!found.includes(address)) found.push(address);
  }
  return found;
}
