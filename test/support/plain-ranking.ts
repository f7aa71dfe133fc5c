// BM25 and the sparse dot product, straight from their definitions, for texts of plain words that need no stemming.

const rarity = (total, holders) => Math.log(1 + (total - holders + 0.5) / (holders + 0.5));

/** The score of each text that has any of the query's words. `texts` maps ids to texts. */
export function plainBm25(texts: Map<unknown, string | undefined>, query: string) {
  const all = [...texts].filter(([, text]) => text).map(([id, text]) => ({ id, words: text.split(' ') }));
  const meanLength = all.reduce((total, { words }) => total + words.length, 0) / all.length;
  const scores = new Map();
  for (const term of query.split(' ')) {
    const holders = all.filter(({ words }) => words.includes(term));
    for (const { id, words } of holders) {
      const count = words.filter((word) => word === term).length;
      const saturated = (count * 2.2) / (count + 1.2 * (0.25 + (0.75 * words.length) / meanLength));
      scores.set(id, (scores.get(id) ?? 0) + rarity(all.length, holders.length) * saturated);
    }
  }
  return scores;
}

/** The same for a map from ids to sparse vectors. */
export function plainDot(vectors, query, idf: boolean) {
  const all = [...vectors].filter(([, vector]) => vector);
  const scores = new Map();
  query.indices.forEach((index, place) => {
    const holders = all.filter(([, { indices }]) => indices.includes(index));
    const factor = query.values[place] * (idf ? rarity(all.length, holders.length) : 1);
    for (const [id, { indices, values }] of holders) {
      scores.set(id, (scores.get(id) ?? 0) + factor * values[indices.indexOf(index)]);
    }
  });
  return scores;
}

/** A few words are common and most are rare, as in real text. */
export function randomWords(random, count, vocabulary = 300) {
  return Array.from({ length: count }, () => `w${random.below(1 + random.below(vocabulary))}`).join(' ');
}

/** Its values are whole and fractional, and of both signs, and float32 holds them exactly. */
export function randomSparse(random, most = 8) {
  const drawn = Array.from({ length: random.below(most) }, () => (random.below(9) ? random.below(40) : 2 ** 32 - 1));
  const indices = [...new Set(drawn)].sort((one, other) => one - other);
  return { indices, values: indices.map(() => [1, 0, 3, 254, 255, -1, 0.125, -7.5][random.below(8)]) };
}
