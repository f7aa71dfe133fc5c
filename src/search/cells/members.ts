/** The positions in `labels`, sorted by their label, which is below `labelCount`; and where each label's positions end. */
export function orderBy(labels: Uint32Array, labelCount: number): { order: Uint32Array; ends: Uint32Array } {
  const ends = new Uint32Array(labelCount + 1);
  for (let position = 0; position < labels.length; position++) ends[labels[position] + 1]++;
  for (let label = 1; label <= labelCount; label++) ends[label] += ends[label - 1];
  const order = new Uint32Array(labels.length);
  for (let position = 0; position < labels.length; position++) order[ends[labels[position]]++] = position;
  return { order, ends };
}

/** For each label, the positions that have it. */
export function membersBy(labels: Uint32Array, labelCount: number): Uint32Array[] {
  const { order, ends } = orderBy(labels, labelCount);
  return Array.from({ length: labelCount }, (_, label) => order.subarray(ends[label - 1] ?? 0, ends[label]));
}
