// Seeded changes to bytes, text and JSON, which favour the values at which parsers break.

const WORDS = [
  0, 1, 2, 3, 0x7f, 0xff, 0x100, 0x1000, 0x3fff, 0xffff, 0x7fc00000, 0x7f800000, 0x7fffffff, 0x80000000, 0xfffffffe,
  0xffffffff,
];
const VALUES = [
  null,
  true,
  false,
  0,
  1,
  -1,
  0.5,
  4096,
  2 ** 31,
  2 ** 32,
  2 ** 53,
  1e300,
  '',
  ' ',
  '0',
  'f16',
  '../lock',
  '__proto__',
  [],
  [[]],
  [null],
  {},
  { length: 3 },
];

export const pick = (random, items) => items[random.below(items.length)];

/** A copy with a few changes, all before `end`. */
export function mutatedBytes(random, bytes, end = bytes.length) {
  const copy = Buffer.from(bytes);
  for (let left = 1 + random.below(4); left > 0; left--) {
    // Counts and lengths lie near the start.
    const at = random.below(random.below(3) ? end : Math.min(end, 48));
    const length = Math.min(1 + random.below(40), end - at);
    pick(random, [
      () => copy.set([copy[at] ^ (1 << random.below(8))], at),
      () => Buffer.from(Uint32Array.of(pick(random, WORDS)).buffer).copy(copy, at - (at % 4)),
      () => Buffer.from(Uint32Array.of(random.below(100)).buffer).copy(copy, at - (at % 4)),
      () => random.bytes(length).copy(copy, at),
      () => copy.fill(pick(random, [0, 0xff]), at, at + length),
      () => copy.copy(copy, random.below(end - length + 1), at, at + length),
    ])();
  }
  return copy;
}

function placesIn(holder) {
  return Object.keys(holder).flatMap((name) => {
    const value = holder[name];
    return [[holder, name], ...(typeof value === 'object' && value !== null ? placesIn(value) : [])];
  });
}

/** A copy with one or two values replaced, nudged, repeated or removed. */
export function mutatedJson(random, value) {
  const root = { value: structuredClone(value) };
  for (let left = 1 + random.below(2); left > 0; left--) {
    const places = placesIn(root);
    const [holder, name] = pick(random, places);
    const [otherHolder, otherName] = pick(random, places);
    const old = holder[name];
    const nudged = typeof old === 'number' ? pick(random, [old + 1, old - 1, 2 * old, old + 4096]) : undefined;
    const repeated = Array.isArray(old) ? [...old, ...old] : undefined;
    holder[name] = structuredClone(pick(random, [pick(random, VALUES), otherHolder[otherName], nudged, repeated]));
  }
  return root.value;
}

/** As `mutatedBytes`, but now and then cut short too. */
export function damagedBytes(random, bytes) {
  return mutatedBytes(random, bytes).subarray(0, random.below(5) ? undefined : random.below(bytes.length));
}

const MARKS = [
  ...' \t\n\r"\'`\\/,;|:.-+_#$&%*<>()[]{}01e9\0é−。😀\ufeff\u00a0\u2028',
  ...['\r\n', '""', '//', '/* */', '...', '\\u', '\\ud800', '&#xD800;', '&#0;', '1e999', '9007199254740993'],
  ...['NaN', '-Infinity', 'null', 'None', '__proto__', 'constructor', 'id', 'vector', 'metadata'],
];

/** A copy with a few marks put in, and a few stretches dropped, repeated or moved. It is well formed. */
export function mutatedText(random, text) {
  let copy = text;
  for (let left = 1 + random.below(3); left > 0; left--) {
    const at = random.below(copy.length + 1);
    const [before, after] = [copy.slice(0, at), copy.slice(at)];
    const stretch = copy.slice(random.below(copy.length + 1)).slice(0, 1 + random.below(30));
    copy = pick(random, [
      before + pick(random, MARKS) + after,
      before + pick(random, MARKS) + after.slice(1),
      before + after.slice(1),
      before + after.slice(stretch.length),
      before + stretch + after,
      random.below(3) ? copy.replaceAll(after[0] ?? ' ', () => pick(random, MARKS)) : before,
    ]);
  }
  return copy.toWellFormed();
}

/** A copy with one character so often in a row that a parser which goes back over it again and again hangs. */
export function withLongRun(random, text) {
  const at = random.below(text.length);
  const character = pick(random, [text[at], text[at], ...' 01"[,\\']);
  return (text.slice(0, at) + character.repeat(150_000) + text.slice(at)).toWellFormed();
}

/** As `mutatedJson`, but it may also edit a string or a key, or graft in a part of another of the `seeds`. */
export function crossedJson(random, seed, seeds) {
  if (random.below(2)) return mutatedJson(random, seed);
  const root = { value: structuredClone(seed) };
  const [holder, name] = pick(random, placesIn(root));
  const [donor, donorName] = pick(random, placesIn({ value: structuredClone(pick(random, seeds)) }));
  if (typeof holder[name] === 'string' && random.below(3)) holder[name] = mutatedText(random, holder[name]);
  else if (Array.isArray(holder) || holder === root || random.below(2)) holder[name] = donor[donorName];
  else holder[random.below(4) ? donorName : mutatedText(random, name)] = donor[donorName];
  return root.value;
}
