import { expect, test } from 'vitest';
import { KeyedHash } from '../../../src/crypto/keyed-hash.js';
import { postingsRung } from '../../../src/search/text/size.js';
import { TermIndexes } from '../../../src/search/text/term-indexes.js';
import { Bitset } from '../../../src/slots/bitset.js';
import { KEY, seededRandom } from '../../support/fixtures.js';
import { plainBm25, plainDot, randomSparse, randomWords } from '../../support/plain-ranking.js';

const SETTINGS = {
  textIndex: { language: 'none', fields: ['$text'] },
  sparseVectors: { plain: { idf: false }, rare: { idf: true } },
};

function setUp(slots) {
  const hash = new KeyedHash(KEY);
  const make = () => new TermIndexes(slots, SETTINGS, hash);
  const [texts, vectors] = [new Map(), new Map()];
  const state = { indexes: make(), make, everything: new Bitset(slots).invert() };
  state.put = (slot, text, vector) => {
    texts.set(slot, text);
    vectors.set(slot, vector);
    state.indexes.put(slot, { text: () => text, sparse: () => vector && { plain: vector, rare: vector } });
  };
  state.remove = (slot) => {
    texts.delete(slot);
    vectors.delete(slot);
    state.indexes.remove(slot);
  };
  state.check = async (text, vector) => {
    const { indexes, everything } = state;
    expectScores(await indexes.rankText(text, everything, slots), plainBm25(texts, text));
    expectScores(await indexes.rankSparse('plain', vector, everything, slots), plainDot(vectors, vector, false));
    expectScores(await indexes.rankSparse('rare', vector, everything, slots), plainDot(vectors, vector, true));
  };
  return state;
}

function expectScores({ slots, scores }, expected) {
  expect([...slots].sort()).toEqual([...expected.keys()].sort());
  expect([...scores]).toEqual([...scores].sort((one, other) => other - one));
  expect([...slots].filter((slot, rank) => !(Math.abs(scores[rank] - expected.get(slot)) < 1e-8))).toEqual([]);
}

test('scores are exact through puts, removals and merges that overlap', async () => {
  const random = seededRandom('overlap');
  const state = setUp(200);
  const running = [];
  for (let round = 0; round < 150; round++) {
    for (let change = random.below(round % 10 ? 6 : 80); change >= 0; change--) {
      const slot = random.below(200);
      if (random.below(4) === 0) state.remove(slot);
      else state.put(slot, randomWords(random, random.below(30)), random.below(5) ? randomSparse(random) : undefined);
      // Changes then fall at every point of the work that is under way.
      for (let turns = random.below(12); turns > 0; turns--) await Promise.resolve();
      if (random.below(3) === 0) running.push(state.indexes.tidy());
    }
    await state.check(randomWords(random, 4), randomSparse(random));
  }
  await Promise.all(running);
});

test('a word that is repeated hundreds of times, and gaps of several bytes, are scored exactly', async () => {
  const state = setUp(70_000);
  for (let slot = 0; slot < 70_000; slot++) {
    state.put(
      slot,
      slot % 17_000 === 0
        ? Array(254 + slot / 17_000)
            .fill('rare')
            .join(' ')
        : 'filler',
    );
  }
  await state.indexes.tidy();
  await state.check('rare', { indices: [], values: [] });
});

test('churn does not grow the postings, even if every record brings new words', async () => {
  const random = seededRandom('churn');
  const { indexes, put } = setUp(300);
  let serial = 0;
  const write = async (slot) => {
    put(slot, Array.from({ length: 20 }, () => `u${serial++}`).join(' '), randomSparse(random));
    await indexes.tidy();
  };
  for (let slot = 0; slot < 300; slot++) await write(slot);
  const fresh = indexes.bytes;
  let most = 0;
  for (let round = 0; round < 2000; round++) {
    await write(random.below(300));
    most = Math.max(most, indexes.bytes);
  }
  expect(most).toBeLessThan(1.3 * fresh);
  expect(indexes.text.segments.length).toBeLessThan(16);
});

test('a seal takes exactly the rung, and restores indexes that go on working', async () => {
  const random = seededRandom('seal');
  const state = setUp(100);
  for (let slot = 0; slot < 100; slot++) state.put(slot, randomWords(random, 20), randomSparse(random));
  await state.indexes.tidy();
  state.remove(3);
  const parts = [];
  await state.indexes.save({ write: async (bytes) => parts.push(Buffer.from(bytes)) });
  const saved = Buffer.concat(parts);
  expect(saved.length).toBe(2 ** 18);
  let at = 0;
  const read = async (into) => {
    at += saved.copy(into, 0, at);
  };
  state.indexes = state.make();
  await state.indexes.restore({ read }, saved.length);
  expect(at).toBe(saved.length);
  state.put(4, 'w1 w2', randomSparse(random));
  state.remove(5);
  await state.check('w1 w2 w9', randomSparse(random));
});

test('rungs are few, and waste at most a fifth of a large index', () => {
  const sizes = Array.from({ length: 2000 }, (_, step) => Math.round(2 ** (step * 0.015)));
  expect(new Set(sizes.map(postingsRung)).size).toBe(40);
  for (const size of sizes) expect(postingsRung(size)).toBeGreaterThanOrEqual(size);
  for (const size of sizes.filter((each) => each > 2 ** 21)) expect(postingsRung(size)).toBeLessThan(1.2 * size);
});

test('a large record is read in many turns of the event loop', async () => {
  const { indexes, put } = setUp(1);
  put(0, Array.from({ length: 100_000 }, (_, index) => `u${index}`).join(' '));
  let turns = 0;
  const timer = setInterval(() => turns++, 0);
  await indexes.catchUp();
  clearInterval(timer);
  expect(turns).toBeGreaterThan(5);
});
