import { describe, expect, test } from 'vitest';
import { plan, recordBytes } from '../../src/index.js';
import { expectRefusal, TINY } from '../support/fixtures.js';
import { collectionIn, exported, idsOf, MODES } from '../support/modes.js';
import { plainBm25, plainDot, randomSparse, randomWords } from '../support/plain-ranking.js';

const [SMALL] = MODES;
const INDEXED = {
  maxRecordBytes: 600,
  textIndex: true,
  sparseVectors: { plain: {}, '': { idf: true } },
  filterFields: { user: 'keyword' },
};
const sparseOf = (entries) => ({ indices: Object.keys(entries).map(Number), values: Object.values(entries) });

function expectBest(hits, expected, k) {
  const best = [...expected.values()].sort((one, other) => other - one).slice(0, k);
  expect(hits).toHaveLength(best.length);
  hits.forEach(({ id, score }, rank) => {
    expect(score).toBeCloseTo(best[rank], 6);
    expect(score).toBeCloseTo(expected.get(id), 6);
  });
}

describe.each([{ recordLayout: 'padded' }, { recordLayout: 'packed' }, { index: 'graph' }])('under %o', (storage) => {
  test('every kind of write keeps records and scores exact, through growth, seals and loads', async () => {
    const options = { trustCache: false };
    const state = await collectionIn({ parameters: TINY }, { ...INDEXED, ...storage }, options);
    const { random } = state;
    const model = new Map();
    const someIds = (count) => Array.from({ length: count }, () => String(random.below(150)));
    const contents = () => {
      const vector = randomSparse(random);
      const sparse = random.below(4) ? { sparse: { plain: vector, '': vector } } : {};
      return { text: randomWords(random, random.below(40)), ...sparse };
    };
    const fresh = (count) =>
      someIds(count).map((id) => {
        const record = { id, vector: state.vector(), metadata: { user: `u${random.below(5)}` }, ...contents() };
        model.set(id, record);
        return record;
      });
    const update = (withVector) =>
      someIds(6).map((id) => {
        const change = { id, sparse: null, ...contents(), ...(withVector && { vector: state.vector() }) };
        if (model.has(id)) model.set(id, { ...model.get(id), ...change, sparse: change.sparse ?? undefined });
        return change;
      });
    const steps = [
      (notes) => notes.upsert(fresh(12)),
      (notes) => notes.update(update(false)),
      (notes) => notes.import([...new Map(fresh(70).map((record) => [record.id, record])).values()]),
      (notes) => notes.delete(someIds(15).filter((id) => model.delete(id) || true)),
      (notes) => notes.update(update(true)),
      async () => {
        options.trustCache = !options.trustCache;
        await state.reopen();
      },
      async (notes) => {
        for (const [id, { metadata }] of model) if (metadata.user === 'u0') model.delete(id);
        await notes.write({ deleteWhere: { user: 'u0' }, upsert: fresh(5) });
      },
    ];
    const other = storage.recordLayout === 'packed' ? 'padded' : 'packed';
    const rewrites = [(notes) => notes.compact(), (notes) => notes.configure({ recordLayout: other })];
    for (const step of [...steps, ...steps, ...rewrites, ...steps]) {
      await step(state.collection);
      const notes = state.collection;
      const [text, vector] = [randomWords(random, 3), randomSparse(random, 12)];
      const scores = plainBm25(new Map([...model].map(([id, record]) => [id, record.text])), text);
      expectBest(await notes.query({ text, k: 7 }), scores, 7);
      const own = new Map([...scores].filter(([id]) => model.get(id).metadata.user === 'u1'));
      expectBest(await notes.query({ text, filter: { user: 'u1' } }), own, 10);
      const vectors = new Map([...model].map(([id, record]) => [id, record.sparse?.plain]));
      expectBest(await notes.query({ sparse: { plain: vector } }), plainDot(vectors, vector, false), 10);
      expectBest(await notes.query({ sparse: { '': vector } }), plainDot(vectors, vector, true), 10);
    }
    const all = [...model.values()].sort((one, other) => (one.id < other.id ? -1 : 1));
    expect(await exported(state.collection)).toEqual(all);
    expect(await state.collection.get(idsOf(all))).toEqual(all);
    expect((await state.collection.list({ limit: 200 })).records).toEqual(expect.arrayContaining(all));
    expect((await state.collection.info()).mode).toBe('graph');
  });
});

test('a slot that is used again does not answer to the words of its last record', async () => {
  const { collection, vector } = await collectionIn(MODES[1], INDEXED);
  const filler = Array.from({ length: 12 }, (_, id) => ({ id, vector: vector(), text: 'other words' }));
  await collection.upsert([
    ...filler,
    { id: 'old', vector: vector(), text: 'secret', sparse: { plain: sparseOf({ 1: 1 }) } },
  ]);
  expect(idsOf(await collection.query({ text: 'secret' }))).toEqual(['old']);
  await collection.write({ delete: ['old'], upsert: [{ id: 'new', vector: vector(), text: 'public' }] });
  expect(await collection.query({ text: 'secret', sparse: { plain: sparseOf({ 1: 1 }) } })).toEqual([]);
  expect(idsOf(await collection.query({ text: 'public' }))).toEqual(['new']);
});

test('exact terms come first, before texts that have only their parts', async () => {
  const { collection, vector } = await collectionIn(SMALL, INDEXED);
  const texts = {
    ERR_CONN_RESET: 'The proxy answers with net::ERR_CONN_RESET when it restarts under load',
    ERR_CONN_REFUSED: 'reset the conn after an err such as ERR_CONN_REFUSED',
    'v2.4.1': 'This was mended in v2.4.1, which came out in spring',
    'v2.1.4': 'See v2.1.4',
    resume: 'Send your résumé',
    数据库: '这是一个向量数据库的例子',
    天气: '今天天气很好',
  };
  await collection.upsert(Object.entries(texts).map(([id, text]) => ({ id, text, vector: vector() })));
  for (const text of Object.keys(texts)) expect(idsOf(await collection.query({ text, k: 1 }))).toEqual([text]);
  for (const text of ['', 'the', '?!', 'absent', '\ud800']) expect(await collection.query({ text })).toEqual([]);
});

test('configure adds a text index, points it at other fields, and drops it', async () => {
  const { collection, vector } = await collectionIn(SMALL, { maxRecordBytes: 300 });
  const metadata = { title: 'Alte Häuser', about: { tags: ['rot', 1999, true] } };
  await collection.upsert([{ id: 'a', vector: vector(), text: 'gardens', metadata }]);
  const found = async (text) => (await collection.query({ text })).length;
  await expectRefusal(found('garden'), 'INVALID_ARGUMENT', /no textIndex/);
  await collection.configure({ textIndex: true });
  expect(await Promise.all(['garden', 'Häuser'].map(found))).toEqual([1, 0]);
  await collection.configure({ textIndex: { language: 'german', fields: ['title', 'about.tags'] } });
  expect(await Promise.all(['gardens', 'haus', 'rot', '1999', 'true'].map(found))).toEqual([0, 1, 1, 1, 0]);
  await collection.update([{ id: 'a', metadata: { title: 'Neu' } }]);
  expect(await Promise.all(['haus', 'neu'].map(found))).toEqual([0, 1]);
  await collection.configure({ textIndex: null });
  expect((await collection.info()).settings).not.toHaveProperty('textIndex');
});

describe('fusion', () => {
  /** By nearness: a, b, c. By words: c, b. By the sparse vector: b, a. */
  async function three() {
    const { collection } = await collectionIn(SMALL, { ...INDEXED, dimensions: 1, metric: 'l2' });
    await collection.upsert([
      { id: 'a', vector: [1], text: 'pear', sparse: { plain: sparseOf({ 5: 1 }) }, metadata: { user: 'ann' } },
      { id: 'b', vector: [2], text: 'plum pear', sparse: { plain: sparseOf({ 5: 3 }) }, metadata: { user: 'bob' } },
      { id: 'c', vector: [5], text: 'plum' },
    ]);
    const scores = async (options) =>
      (await collection.query(options)).map(({ id, score }) => [id, expect.closeTo(score, 9)]);
    return { collection, scores };
  }
  const sparse = { plain: sparseOf({ 5: 2 }) };

  test('one signal keeps its own scores', async () => {
    const { collection, scores } = await three();
    expect([
      ['a', -1],
      ['b', -2],
    ]).toEqual(await scores({ vector: [0], k: 2 }));
    expect(await collection.query({ sparse, k: 1, withVector: true })).toEqual([
      { ...(await collection.get(['b']))[0], score: 6 },
    ]);
  });

  test('ranks are fused by their reciprocals', async () => {
    const { scores } = await three();
    expect([
      ['b', 2 / 62 + 1 / 61],
      ['a', 1 / 61 + 1 / 62],
      ['c', 1 / 63 + 1 / 61],
    ]).toEqual(await scores({ vector: [0], text: 'plum', sparse }));
    expect([
      ['c', 3 / 2],
      ['a', 1 / 2],
    ]).toEqual(await scores({ vector: [0], text: 'plum', depth: 1, fusion: { rankConstant: 1, weights: [1, 3] } }));
  });

  test('weights apply to scores that are scaled from 0 to 1, or by their spread', async () => {
    const { scores } = await three();
    const both = { vector: [0], text: 'plum' };
    expect([
      ['c', 2],
      ['a', 1],
      ['b', 0.75],
    ]).toEqual(await scores({ ...both, fusion: { weights: { text: 2 } } }));
    expect([
      ['c', 1],
      ['b', 0],
    ]).toEqual(await scores({ ...both, fusion: { weights: { vector: 0 } } }));
    const step = 1 / (6 * Math.SQRT2);
    expect([
      ['b', 0.5 + step],
      ['a', 0.5 - step],
    ]).toEqual(await scores({ sparse, fusion: 'dbsf' }));
  });

  test('a ranking can have its own filter, depth and threshold, within the filter of the query', async () => {
    const { collection } = await three();
    const found = async (options) => idsOf(await collection.query(options));
    expect(
      await found({
        rankings: [
          { vector: [9], k: 1 },
          { sparse, filter: { user: 'ann' } },
        ],
      }),
    ).toEqual(['c', 'a']);
    expect(await found({ rankings: [{ vector: [0], minScore: -2 }] })).toEqual(['a', 'b']);
    expect(await found({ rankings: [{ sparse, filter: { user: 'ann' } }], filter: { user: 'bob' } })).toEqual([]);
  });
});

test('sparse vectors come back sorted, change by name, and count against the size of a record', async () => {
  const { collection, vector } = await collectionIn(SMALL, INDEXED);
  const record = { id: 'a', vector: vector(), sparse: { plain: { indices: Uint32Array.of(9, 2), values: [0.1, 4] } } };
  const stored = async () => (await collection.get(['a']))[0].sparse;
  await collection.upsert([record]);
  const plain = { indices: [2, 9], values: [4, Math.fround(0.1)] };
  await collection.update([
    { id: 'a', text: 'new' },
    { id: 'a', sparse: { '': sparseOf({ 1: 1 }) } },
  ]);
  expect(await stored()).toEqual({ plain, '': sparseOf({ 1: 1 }) });
  await collection.upsert(await collection.query({ text: 'new', withVector: true }));
  await expectRefusal(collection.configure({ sparseVectors: { plain: {} } }), 'INVALID_ARGUMENT', /"a" has the sparse/);
  await collection.update([{ id: 'a', sparse: { '': null } }]);
  await collection.configure({ sparseVectors: { plain: {} } });
  expect(await stored()).toEqual({ plain });
  expect(recordBytes(record)).toBe(1 + 4 + (5 + 'plain'.length) + 2 * 8);
  const many = Array.from({ length: 80 }, (_, index) => index);
  const large = { plain: { indices: many, values: many } };
  await expectRefusal(collection.upsert([{ ...record, sparse: large }]), 'TOO_LARGE', /sparse vectors/);
});

test('bad queries, vectors and settings are refused by their cause', async () => {
  const { collection, vector } = await collectionIn(SMALL, INDEXED);
  const refused = (call, message) => expectRefusal(call, 'INVALID_ARGUMENT', message);
  for (const [sparse, message] of [
    [{ other: sparseOf({ 1: 1 }) }, /"other", which is not among/],
    [{ constructor: sparseOf({ 1: 1 }) }, /not among/],
    [sparseOf({ 1: 1 }), /by name/],
    [{ plain: [1, 2] }, /two lists/],
    [{ plain: { indices: [1], values: [] } }, /1 indices and 0 values/],
    [{ plain: { indices: [1, 1], values: [1, 2] } }, /index 1 twice/],
    [{ plain: { indices: [-1], values: [1] } }, /whole numbers/],
    [{ plain: sparseOf({ 1: 1e39 }) }, /finite/],
  ]) {
    await refused(collection.query({ sparse }), message);
    await refused(collection.upsert([{ id: 1, vector: vector(), sparse }]), message);
  }
  for (const [options, message] of [
    [{}, /needs a vector/],
    [{ text: 5 }, /must be a string/],
    [{ text: 'a', filters: {} }, /Unknown key/],
    [{ text: 'a', fusion: 'max' }, /rrf, minmax, dbsf/],
    [{ text: 'a', fusion: { weights: { text: -1 } } }, /at least 0/],
    [{ text: 'a', fusion: { weights: { text: 0 } } }, /Every weight/],
    [{ text: 'a', fusion: { weights: [1, 2] } }, /2 weights for 1/],
    [{ rankings: [{ text: 'a', vector: vector() }] }, /one has 2/],
  ]) {
    await refused(collection.query(options), message);
  }
  await expectRefusal(collection.query({ rankings: Array(33).fill({ text: 'a' }) }), 'TOO_LARGE');
  await refused(collection.configure({ textIndex: { language: 'en' } }), /english/);
  await refused(collection.configure({ textIndex: { fields: [] } }), /at least 1/);
  await refused(collection.configure({ textIndex: 'english' }), /must be true/);
  await refused(collection.configure({ sparseVectors: { a: { idf: 1 } } }), /true or false/);
  expect(await collection.count()).toBe(0);
});

test('plan and info state the memory of the index, and only where there is one', async () => {
  const request = { count: 100_000, dimensions: 384, recordLayout: 'packed', meanRecordBytes: 800 };
  const [without, { memory }] = [plan(request).memory, plan({ ...request, textIndex: true })];
  expect(without).not.toHaveProperty('textIndexBytes');
  expect(memory.usedBytes).toBe(without.usedBytes + memory.textIndexBytes);
  expect(memory.textIndexBytes).toBeLessThan(0.3 * 100_000 * 800);

  const { collection, vector } = await collectionIn(SMALL, { textIndex: true, maxRecordBytes: 200_000, capacity: 16 });
  const stated = async () => (await collection.info()).memory.textIndexBytes;
  await collection.upsert([{ id: 1, vector: vector(), text: 'word' }]);
  const before = await stated();
  await collection.upsert([{ id: 2, vector: vector(), text: 'some more words' }]);
  expect(await stated()).toBe(before);
  const text = Array.from({ length: 25_000 }, (_, index) => `u${index}`).join(' ');
  await collection.upsert([{ id: 3, vector: vector(), text }]);
  expect(await stated()).toBe(before + 2 ** 18);
});
