// What filters mean under `autoFilter`, on exact paths, written without any of the product's code. And random cases.
import { pick, several } from './filter-samples.js';

const LONG = 'x'.repeat(300);
const KEYS = ['a', 'b', 'a.b', 'é"', '\ud800', ''];
const TIMES = ['2020-01-01', '2020-01-01T01:00:00+01:00', '2024-02-29T12:30:00.250Z'];
const NUMBERS = [0, 1, -3, 0.5, 2 ** 31, 1e300];
const STRINGS = ['', '1', 'null', 'é😀', '\ud800', '\ufffd', 'y'.repeat(255), 'y'.repeat(256), LONG, `${LONG}.`];
const SCALARS = [null, true, false, ...NUMBERS, ...STRINGS, ...TIMES];

function randomValue(random, depth) {
  const kind = random.below(depth < 3 ? 5 : 2);
  if (kind < 2) return pick(random, SCALARS);
  if (kind === 2) return randomObject(random, depth + 1);
  return Array.from({ length: random.below(4) }, () => randomValue(random, depth + 1));
}

const randomKey = (random) => pick(random, random.below(4) ? KEYS.slice(0, 2) : KEYS);

export function randomObject(random, depth = 0) {
  return Object.fromEntries(several(random, 4, () => [randomKey(random), randomValue(random, depth)]));
}

function randomPath(random) {
  const key = () => `[${JSON.stringify(randomKey(random))}]`;
  const rest = Array.from({ length: pick(random, [0, 0, 1, 1, 2]) }, () => pick(random, [key(), key(), '[*]', '[1]']));
  return `$${key()}${rest.join('')}`;
}

export function randomPathFilter(random, depth = 0) {
  const scalars = () => several(random, 6, () => pick(random, SCALARS));
  const range = (values = pick(random, [NUMBERS, TIMES])) =>
    Object.fromEntries(several(random, 2, () => [pick(random, ['$gt', '$gte', '$lt', '$lte']), pick(random, values)]));
  const inner = () => randomPathFilter(random, depth + 1);
  const on = (test) => ({ [randomPath(random)]: test });
  const leaves = [
    () => on(pick(random, SCALARS)),
    () => on(scalars().slice(0, random.below(2))),
    () => on({ [pick(random, ['$in', '$nin'])]: scalars() }),
    () => on({ [pick(random, ['$exists', '$empty'])]: random.below(2) === 0 }),
    () => on(range()),
    () => on({ $elemMatch: range() }),
    () => on({ $elemMatch: { $nin: scalars() } }),
    () => on({ $size: random.below(2) ? random.below(3) : range([0, 1, 2]) }),
    () => on({ $contains: pick(random, ['', 'xx.', '😀', ['-01', 'ul']]) }),
  ];
  const branches = [
    () => on({ $elemMatch: inner() }),
    () => on({ $elemMatch: inner() }),
    () => ({ $not: inner() }),
    () => ({ [pick(random, ['$and', '$or'])]: several(random, 3, inner) }),
    () => ({ $atLeast: { count: random.below(4), of: several(random, 4, inner) } }),
  ];
  return pick(random, depth < 2 ? [...leaves, ...branches] : leaves)();
}

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function follow(object, path) {
  let values = [object];
  for (const [, step] of path.matchAll(/\[(\*|\d|"(?:\\.|[^"\\])*")\]/g)) {
    const key = step === '*' ? undefined : JSON.parse(step);
    const fitting = values.filter(typeof key === 'string' ? isObject : Array.isArray);
    values = step === '*' ? fitting.flat() : fitting.filter((value) => key in value).map((value) => value[key]);
  }
  return values;
}

function compares(value, operator, bound) {
  if (typeof value !== typeof bound || (typeof value === 'string' && !TIMES.includes(value))) return false;
  const [left, right] = [value, bound].map((each) => (typeof each === 'string' ? Date.parse(each) : each));
  return { $gt: left > right, $gte: left >= right, $lt: left < right, $lte: left <= right }[operator];
}

const isInRange = (value, range) => Object.entries(range).every(([name, bound]) => compares(value, name, bound));

function holds(values, operator, operand) {
  const elements = values.flat();
  const equals = (wanted) =>
    Array.isArray(wanted)
      ? values.some((value) => JSON.stringify(value) === JSON.stringify(wanted))
      : elements.includes(wanted) || (wanted === null && values.length === 0);
  const sizes = values.map((value) => (Array.isArray(value) ? value.length : Number(value !== null)));
  const elementMatches = () => {
    if (operand.$nin) return elements.some((each) => each !== null && !operand.$nin.includes(each));
    if (/^\$[gl]t/.test(Object.keys(operand)[0])) return elements.some((each) => isInRange(each, operand));
    const objects = values.filter(Array.isArray).flat().filter(isObject);
    return objects.some((each) => pathsMatch(each, operand));
  };
  const named = {
    $eq: () => equals(operand),
    $in: () => operand.some(equals),
    $nin: () => !operand.some(equals),
    $exists: () => values.length > 0 === operand,
    $empty: () => sizes.every((size) => size === 0) === operand,
    $size: () => sizes.some((size) => (isObject(operand) ? isInRange(size, operand) : size === operand)),
    $contains: () =>
      elements.some((each) => typeof each === 'string' && [operand].flat().some((part) => each.includes(part))),
    $elemMatch: elementMatches,
  }[operator];
  return named ? named() : elements.some((each) => compares(each, operator, operand));
}

export function pathsMatch(object, filter) {
  const [[key, test]] = Object.entries(filter);
  const count = (parts) => parts.filter((part) => pathsMatch(object, part)).length;
  if (key === '$not') return !pathsMatch(object, test);
  if (key === '$and' || key === '$or') return count(test) >= (key === '$and' ? test.length : 1);
  if (key === '$atLeast') return count(test.of) >= test.count;
  const tests = Object.entries(isObject(test) ? test : { $eq: test });
  return tests.every(([operator, operand]) => holds(follow(object, key), operator, operand));
}

export const ALL_PATHS = KEYS.map((key) => `$[${JSON.stringify(key)}]`);
