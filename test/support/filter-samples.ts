export const FIELDS = { user: 'keyword', labels: 'tags', 'info.size': 'number', open: 'boolean', when: 'datetime' };

const VALUES = {
  user: ['ann', 'bo', '', '1', 1, true, 'null', null],
  labels: ['red', 'blue', 2, null, [], ['red'], ['red', 'blue'], ['blue', 'red'], ['green', null, 2]],
  'info.size': [-1, 0, 0.5, 3, 1e300, null],
  open: [true, false, null],
  when: ['2020-01-01', '2020-01-01T01:00:00+01:00', '2024-02-29T12:30:00.250Z', '1969-07-20T20:17:00Z', null],
};

export const pick = (random, choices) => choices[random.below(choices.length)];
export const several = (random, most, make) => Array.from({ length: 1 + random.below(most) }, make);

export function randomMetadata(random) {
  const metadata = {};
  for (const [field, values] of Object.entries(VALUES)) {
    if (random.below(5) === 0) continue;
    if (field === 'info.size') metadata.info = { size: pick(random, values) };
    else metadata[field] = pick(random, values);
  }
  return metadata;
}

function randomTest(random, field) {
  const value = () => pick(random, VALUES[field]);
  const notNull = () => value() ?? notNull();
  const tests = [
    value,
    () => ({ [pick(random, ['$eq', '$ne'])]: value() }),
    () => ({ [pick(random, ['$in', '$nin'])]: several(random, 3, value) }),
    () => ({ [pick(random, ['$exists', '$empty'])]: random.below(2) === 0 }),
    () => ({ $not: randomTest(random, field) }),
    () => ({ $elemMatch: { $nin: several(random, 2, notNull).flat() } }),
  ];
  if (field === 'info.size' || field === 'when') {
    tests.push(() => ({ [pick(random, ['$gt', '$gte'])]: notNull(), [pick(random, ['$lt', '$lte'])]: notNull() }));
    tests.push(() => ({ [pick(random, ['$gt', '$gte', '$lt', '$lte'])]: notNull() }));
  }
  return pick(random, tests)();
}

export function randomFilter(random, depth = 0) {
  const kind = random.below(depth < 2 ? 9 : 6);
  if (kind === 8) return { $not: randomFilter(random, depth + 1) };
  if (kind >= 6) return { [kind === 6 ? '$and' : '$or']: several(random, 3, () => randomFilter(random, depth + 1)) };
  if (kind === 5)
    return { $id: { [pick(random, ['$in', '$nin'])]: several(random, 9, () => `r${random.below(100)}`) } };
  const field = Object.keys(VALUES)[kind];
  return { [field]: randomTest(random, field) };
}
