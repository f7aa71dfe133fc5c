// Whole databases in which one stored structure is damaged, with the key or without.
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as chunk from '../../src/crypto/chunk.js';
import { OnyxError } from '../../src/errors.js';
import { slotCipher } from '../../src/kernels/slot-cipher.js';
import * as changes from '../../src/vault/log/changes.js';
import { MOST_IN_MANIFEST } from '../../src/vault/manifest/roster.js';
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
  SETTINGS,
  withDatabase,
} from '../durability/world.js';
import { seededRandom } from '../support/fixtures.js';
import { fuzz } from './driver.js';
import { mutatedBytes, mutatedJson, pick } from './mutation.js';

const REFUSALS = ['CORRUPT', 'UNSUPPORTED_VERSION', 'ROLLED_BACK'];
/** Collections that are there only to fill a sheet. */
const BYSTANDER = 'bystander';
const furnished = await furnishedDisk(seededRandom(SEED), { packed: 30 });

/** Makes every kind of call. Each may answer or refuse, but must not fail in any other way. */
async function exercise(disk, random) {
  let refused = false;
  const attempt = async (call) => {
    const { value, error } = await outcomeOf(call);
    if (error && !(error instanceof OnyxError && REFUSALS.includes(error.code))) throw error;
    refused ||= Boolean(error);
    return value;
  };
  // Without a seal there is always a notice, which says nothing of the input.
  const hasSeal = disk.files(`${HOME}/cache`).length > 0;
  const onNotice = () => {
    refused ||= hasSeal;
  };
  const database = await attempt(openOn(disk, { onNotice }));
  for (const name of (await database?.listCollections()) ?? []) {
    if (name.startsWith(BYSTANDER)) continue;
    const collection = await attempt(database.collection(name));
    if (!collection) continue;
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

/** One of the first lines changes. The zeros at the end make up for its length. */
function mutatedSheet(random, plain) {
  const lines = Buffer.from(plain).toString('utf8', 0, usedBytes(plain)).split('\n');
  const at = random.below(4);
  const text = lines.with(at, JSON.stringify(mutatedJson(random, JSON.parse(lines[at])))).join('\n');
  return Buffer.concat([Buffer.from(text)], plain.length);
}

function fuzzFrameBody(random) {
  const at = 4096 * random.below(3);
  const frame = someFile(random, '.log').subarray(at, at + 4096);
  return behindAuthentication(random, endsLike(frame), mutatedInUse, withoutSeal());
}

describe('behind the authentication, nothing worse than a refusal comes of', () => {
  test('a manifest', () =>
    fuzz('manifest', { quick: 80, long: 1600 }, (random) => {
      const mutate = (own, plain) => Buffer.from(JSON.stringify(mutatedJson(own, JSON.parse(plain))) ?? '');
      return behindAuthentication(random, endsLike(someFile(random, 'manifest-a')), mutate);
    }));

  test('a snapshot', () =>
    fuzz('snapshot', { quick: 40, long: 800 }, (random) =>
      behindAuthentication(random, endsLike(someFile(random, '.snapshot')), mutatedInUse, withoutSeal()),
    ));

  test('a sheet', async () => {
    const crowded = furnished.afterKill();
    await withDatabase(crowded, {}, async (database) => {
      for (let count = 0; count < MOST_IN_MANIFEST; count++)
        await database.createCollection(BYSTANDER + count, SETTINGS);
    });
    const copies = [...imageOf(crowded)].filter(([path]) => path.endsWith('.roster'));
    const isSheet = (sealed) => copies.some(([, bytes]) => endsLike(bytes)(sealed));
    await fuzz('sheet', { quick: 5, long: 400 }, (random) =>
      behindAuthentication(random, isSheet, mutatedSheet, crowded.afterKill()),
    );
  });

  test("a frame's body", () => fuzz('frame body', { quick: 40, long: 800 }, fuzzFrameBody));

  test("a frame's header", () =>
    fuzz('frame header', { quick: 20, long: 400 }, (random) => {
      const header = someFile(random, '.log')
        .subarray(4096 * random.below(3))
        .subarray(0, 96);
      return behindAuthentication(random, endsLike(header), mutatedBytes);
    }));

  test('a seal', () =>
    fuzz('seal', { quick: 25, long: 500 }, (random) =>
      behindAuthentication(random, endsLike(someFile(random, '.seal')), mutatedBytes),
    ));
});

test('bytes changed with no key give the right records or a refusal', async () => {
  const files = [...imageOf(furnished)].filter(([path]) => /manifest|snapshot|log$/.test(path));
  const truth = await withDatabase(furnished.afterKill(), {}, contentOf);
  await fuzz('raw file', { quick: 50, long: 1000 }, async (random) => {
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
