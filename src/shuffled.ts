import { randomInt } from 'node:crypto';

/** A copy in a random order. The host would learn the order of collections' names, were they visited as listed. */
export function shuffled<Item>(items: readonly Item[]): Item[] {
  const placed = items.map((item) => ({ item, place: randomInt(2 ** 47) }));
  return placed.sort((left, right) => left.place - right.place).map(({ item }) => item);
}
