import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import * as chunk from '../../src/crypto/chunk.js';
import { OnyxError } from '../../src/errors.js';
import { slotCipher } from '../../src/kernels/slot-cipher.js';
import * as changes from '../../src/vault/log/changes.js';
import { seededRandom } from '../support/fixtures.js';
import { mutatedBytes, mutatedJson, pick } from './mutation.js';
import {
  contentOf,
  exported,
  furnishedDisk,
  HOME,
  imageOf,
  openOn,
  outcomeOf,
  recordsOf,
  SEED,
  served,
  tally,
  WHOLE,
  withDatabase,
} from './world.js';

const SCALE = WHOLE ? 20 : 1;
const REFUSALS = ['CORRUPT', 'UNSUPPORTED_VERSION', 'ROLLED_BACK'];
const inputs = {};
const furnished = await furnishedDisk(seededRandom(SEED), { packed: 30 });
afterAll(() => tally(`Fuzz inputs: ${JSON.stringify(inputs)}`));

/** Runs `attempt` on many seeds. It returns whether its input was refused; anything that it throws is a finding. */
async function fuzz(name, count, attempt) {
  const findings = new Map();
  let refused = 0;
  for (let input = 0; input < count * SCALE; input++) {
    const { value, error } = await outcomeOf(attempt(seededRandom(`${SEED}/${name}/${input}`)));
    if (error) findings.set(error.message, `input ${input}: ${error.stack.split('\n', 4).join('\n')}`);
    refused += Number(value === true);
  }
  expect([...findings.values()]).toEqual([]);
  expect(refused).toBeGreaterThan(0);
  inputs[name] = count * SCALE;
}

/** Makes every kind of call. Each may answer or refuse, but must not fail in any other way. */
async function exercise(disk, random) {
  let refused = false;
  const attempt = async (call) => {
    const { value, error } = await outcomeOf(call);
    if (error && !(error instanceof OnyxError && REFUSALS.includes(error.code))) throw error;
    refused ||= Boolean(error);
    return value;
  };
  const onNotice = () => {
    refused = true;
  };
  const database = await attempt(openOn(disk, { onNotice }));
  for (const name of (await database?.listCollections()) ?? []) {
    const collection = await database.collection(name);
    await attempt(exported(collection));
    await attempt(collection.verify());
    await attempt(collection.search([0, 0, 0, 0], { k: 3 }));
    await attempt(collection.get(['id-1', 'id-30']));
    await attempt(collection.upsert(recordsOf(9, 1, 4)));
    if (random.below(10) === 0) await attempt(collection.compact());
  }
  await attempt(database?.close() ?? Promise.resolve());
  return refused;
}

/**
 * Changes what a parser gets from an authentic chunk, as if the key's holder had written it so. `isTarget` picks the
 * chunk, which changes alike each time that it is read.
 */
async function behindAuthentication(random, isTarget, mutate, disk = furnished.afterKill()) {
  const [{ openChunk }, { openSlots }] = [chunk, slotCipher()];
  const seed = random.below(2 ** 31);
  let changed = false;
  const change = (plain) => {
    changed = true;
    return mutate(seededRandom(seed), plain);
  };
  const spies = [
    vi.spyOn(chunk, 'openChunk').mockImplementation((key, number, sealed, bound) => {
      const plain = openChunk(key, number, sealed, bound);
      return plain && isTarget(sealed) ? change(plain) : plain;
    }),
    // A stream's chunks are opened in place.
    vi.spyOn(slotCipher(), 'openSlots').mockImplementation((key, first, bytes, count, plainBytes) => {
      const genuine = openSlots(key, first, bytes, count, plainBytes);
      if (genuine && count === 1 && isTarget(bytes)) bytes.set(change(bytes.subarray(0, plainBytes)));
      return genuine;
    }),
  ];
  try {
    return (await exercise(disk, random)) && changed;
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

function someFile(random, ending) {
  const paths = furnished.files(HOME).filter((path) => path.endsWith(ending));
  return furnished.contents(pick(random, paths));
}

function withoutSeal() {
  const disk = furnished.afterKill();
  for (const path of disk.files(`${HOME}/cache`)) disk.replace(path, undefined);
  return disk;
}

const usedBytes = (plain) => Math.max(12, plain.findLastIndex((byte) => byte !== 0) + 1);
const mutatedInUse = (random, plain) => mutatedBytes(random, plain, usedBytes(plain));
const endsLike = (bytes) => (sealed) => bytes.subarray(-16).equals(sealed.subarray(-16));

function fuzzFrameBody(random) {
  const at = 4096 * random.below(3);
  const frame = someFile(random, '.log').subarray(at, at + 4096);
  return behindAuthentication(random, endsLike(frame), mutatedInUse, withoutSeal());
}

describe('behind the authentication, nothing worse than a refusal comes of', () => {
  test('a manifest', () =>
    fuzz('manifest', 80, (random) => {
      const mutate = (own, plain) => Buffer.from(JSON.stringify(mutatedJson(own, JSON.parse(plain))) ?? '');
      return behindAuthentication(random, endsLike(someFile(random, 'manifest-a')), mutate);
    }));

  test('a snapshot', () =>
    fuzz('snapshot', 40, (random) =>
      behindAuthentication(random, endsLike(someFile(random, '.snapshot')), mutatedInUse, withoutSeal()),
    ));

  test("a frame's body", () => fuzz('frame body', 40, fuzzFrameBody));

  test("a frame's header", () =>
    fuzz('frame header', 20, (random) => {
      const header = someFile(random, '.log')
        .subarray(4096 * random.below(3))
        .subarray(0, 96);
      return behindAuthentication(random, endsLike(header), mutatedBytes);
    }));

  test('a seal', () =>
    fuzz('seal', 25, (random) => behindAuthentication(random, endsLike(someFile(random, '.seal')), mutatedBytes)));
});

test('bytes changed with no key give the right records or a refusal', async () => {
  const files = [...imageOf(furnished)].filter(([path]) => /manifest|snapshot|log$/.test(path));
  const truth = await withDatabase(furnished.afterKill(), {}, contentOf);
  await fuzz('raw file', 50, async (random) => {
    const disk = furnished.afterKill();
    const [path, bytes] = pick(random, files);
    const changed = mutatedBytes(random, bytes).subarray(0, random.below(4) ? undefined : random.below(bytes.length));
    for (const copy of [path, path.replace('manifest-a', 'manifest-b')]) disk.replace(copy, changed);
    const { value, error } = await outcomeOf(withDatabase(disk, {}, contentOf));
    if (error && !REFUSALS.includes(error.code)) throw error;
    if (!error) expect(value).toEqual(truth);
    return Boolean(error);
  });
});

test('any filter is refused as a bad argument, or splits the records with its negation', async () => {
  const database = await openOn(furnished.afterKill());
  const filterFields = { n: 'number', k: 'keyword', t: 'tags', b: 'boolean', 'd.at': 'datetime' };
  const collection = await database.createCollection('fields', { dimensions: 4, filterFields });
  const metadataOf = (n) => ({ n, k: `k${n % 3}`, t: ['a', n % 2], b: n > 4, d: { at: `202${n}-01-02` } });
  await collection.upsert(recordsOf(0, 10).map((record, n) => ({ ...record, metadata: n ? metadataOf(n) : {} })));
  const seeds = [
    { $and: [{ n: { $gt: 2, $lte: 7 } }, { $or: [{ k: 'k1' }, { t: { $nin: ['a', 1] } }] }] },
    { $not: { b: { $ne: true } }, 'd.at': { $gte: '2023-01-01T00:00:00+01:00', $exists: true } },
    { $id: { $in: ['id-1', 2] }, t: { $elemMatch: { $nin: [0] } }, k: { $not: { $eq: null } } },
    { t: ['a', 1], n: { $in: [1, [2], null] }, 'd.at': { $in: ['2021-01-02'] } },
  ];
  await fuzz('filter', 1000, async (random) => {
    const filter = { $and: [mutatedJson(random, pick(random, seeds))] };
    const { value: matches, error } = await outcomeOf(collection.count(filter));
    if (error && error.code !== 'INVALID_ARGUMENT') throw error;
    if (!error) expect(matches + (await collection.count({ $not: filter }))).toBe(10);
    if (!error && random.below(20) === 0) expect((await collection.list({ filter })).records).toHaveLength(matches);
    return Boolean(error);
  });
  expect(await served(collection)).toHaveLength(10);
});

test('the fuzzer catches a log parser that does not check its rows against the entry', async () => {
  const { decodeChanges } = changes;
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(changes, 'decodeChanges').mockImplementation((body, arrays) =>
    decodeChanges(
      body,
      arrays.map((array) => ({ ...array, blockBytes: 2 ** 33 })),
    ),
  );
  let finding = null;
  for (let input = 0; input < 300 && !finding; input++) {
    finding = (await outcomeOf(fuzzFrameBody(seededRandom(`broken/${input}`)))).error;
  }
  expect(finding).toBeInstanceOf(RangeError);
});
