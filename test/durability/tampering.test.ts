import { afterAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { OnyxError } from '../../src/errors.js';
import { slotCipher } from '../../src/kernels/slot-cipher.js';
import { seededRandom } from '../support/fixtures.js';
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
  sampleOf,
  served,
  tally,
  withDatabase,
} from './world.js';

const PAGE = 4096;
const SAMPLE_SIZE = 25;
const isCache = (path) => path.includes('/cache/');
const kindOf = (path) => path.match(/manifest|[a-z]+$/)[0];
const spliced = (bytes, at, length, ...middle) =>
  Buffer.concat([bytes.subarray(0, at), ...middle, bytes.subarray(at + length)]);

let tried = 0;

const furnished = await furnishedDisk();
const older = imageOf(furnished);
const truth = await withDatabase(furnished, {}, async (database) => {
  for (const name of ['small', 'graph']) await (await database.collection(name)).upsert(recordsOf(4, 2, 5));
  return contentOf(database, served);
});
afterAll(() => tally(`Tampered files: ${tried}`));

/** Edits to a piece of a file: a page is a frame of these logs, and buckets are whole pages. A sector holds a few slots. */
function* pieceEdits(path, bytes, unit, others, random) {
  const pieces = Math.ceil(bytes.length / unit);
  const step = Math.ceil(pieces / 6);
  for (let at = random.below(step) * unit; at < bytes.length; at += step * unit) {
    const piece = bytes.subarray(at, at + unit);
    const put = (...middle) => spliced(bytes, at, unit, ...middle);
    const flipAt = at + random.below(piece.length);
    yield [`flip at ${flipAt}`, spliced(bytes, flipAt, 1, Buffer.of(bytes[flipAt] ^ (1 << random.below(8))))];
    yield [`cut at ${at}`, bytes.subarray(0, at)];
    yield [`zero ${unit} at ${at}`, put(Buffer.alloc(piece.length))];
    yield [`drop ${unit} at ${at}`, put()];
    yield [`repeat ${unit} at ${at}`, put(piece, piece)];
    yield [`swap ${unit} at ${at}`, spliced(bytes, at, 2 * unit, bytes.subarray(at + unit, at + 2 * unit), piece)];
    yield [`replay ${unit} at ${at}`, put(older.get(path).subarray(at, at + unit))];
    for (const [other, foreign] of others)
      yield [`${unit} at ${at} from ${other}`, put(foreign.subarray(at, at + unit))];
  }
}

/** Each edit is a name, and the new bytes of one or two files. */
function* editsOf(image, random) {
  const files = [...image].filter(([path]) => !path.endsWith('lock'));
  for (const [path, bytes] of files) {
    const others = files.filter(([other]) => other !== path);
    const kin = others.filter(([other]) => kindOf(other) === kindOf(path));
    const edits = [
      ['delete', undefined],
      ['replay', older.get(path)],
      ['extend', Buffer.concat([bytes, random.bytes(PAGE)])],
      ['append a copy of the last page', Buffer.concat([bytes, bytes.subarray(-PAGE)])],
      ...[0, 8, 12, 16, 32, 40, 72, 80].map((at) => [`flip at ${at}`, spliced(bytes, at, 1, Buffer.of(bytes[at] ^ 2))]),
      ...[PAGE, 512].flatMap((unit) => [...pieceEdits(path, bytes, unit, kin, random)]),
    ];
    for (const [name, edited] of edits) {
      if (edited?.equals(bytes)) continue;
      yield { name: `${path}: ${name}`, files: [[path, edited]] };
      if (!path.endsWith('manifest-a')) continue;
      yield { name: `both manifests: ${name}`, files: [path, `${HOME}/manifest-b`].map((copy) => [copy, edited]) };
    }
    for (const [other, foreign] of others.filter(([name]) => name > path)) {
      const swapped = new Map([[path, foreign]]).set(other, bytes);
      yield { name: `swap ${path} and ${other}`, files: [...swapped] };
    }
  }
}

/** Every answer is right, or one of the refusals. Returns how many were refusals. */
async function checkAnswers(database, refusals) {
  let refused = 0;
  const check = async (call, expected) => {
    const { value, error } = await outcomeOf(call);
    if (!error) return expect(value).toEqual(expected);
    if (!(error instanceof OnyxError && refusals.includes(error.code))) throw error;
    refused++;
  };
  expect(await database.listCollections()).toEqual(['graph', 'small']);
  for (const [name, records] of Object.entries(truth)) {
    const collection = await database.collection(name);
    const { id, vector, text, metadata } = records[5];
    await check(collection.search(vector, { k: 1 }), [{ id, distance: 0, text, metadata }]);
    await check(served(collection), records);
    await check(exported(collection), records);
    await check(collection.verify(), expect.objectContaining({ records: records.length }));
  }
  return refused;
}

function refusalsFor({ name, files }, isOpen) {
  if (files.every(([path]) => isCache(path))) return [];
  if (!isOpen && files.length === 1 && files[0][0].includes('manifest')) return [];
  if (name === 'both manifests: flip at 8') return ['CORRUPT', 'UNSUPPORTED_VERSION'];
  return /manifest.*replay/.test(name) ? ['CORRUPT', 'ROLLED_BACK'] : ['CORRUPT'];
}

async function tamper(edit, isOpen) {
  const disk = furnished.afterKill();
  const refusals = refusalsFor(edit, isOpen);
  const change = () => {
    for (const [path, bytes] of edit.files) disk.replace(path, bytes);
  };
  if (!isOpen) change();
  const { value: database, error } = await outcomeOf(openOn(disk));
  if (error) return expect(refusals).toContain(error.code);
  if (isOpen) {
    for (const name of Object.keys(truth)) await (await database.collection(name)).count();
    change();
  }
  await checkAnswers(database, refusals);
  await database.close();
}

async function tamperWithAll(edits, isOpen) {
  for (const edit of edits) {
    await tamper(edit, isOpen).catch((error) => {
      error.message = `${edit.name}: ${error.message}`;
      throw error;
    });
  }
}

function editsOfKind(kind) {
  const edits = [...editsOf(imageOf(furnished), seededRandom(SEED))];
  return edits.filter(({ files }) => kindOf(files[0][0]) === kind);
}

describe.each([
  ['closed', false],
  ['open', true],
])('a %s database gives the right answer or a refusal, and heals its cache', (_, isOpen) => {
  const kinds = ['manifest', 'snapshot', 'log', 'seal', 'traversal', 'refinement', 'record'];
  test.each(kinds)('when the host alters a %s file', async (kind) => {
    const edits = sampleOf(editsOfKind(kind), SAMPLE_SIZE / (isOpen ? 2 : 1), seededRandom(`${SEED}/${kind}`));
    expect(edits.length).toBeGreaterThan(10);
    await tamperWithAll(edits, isOpen);
    tried += edits.length;
  });
});

test('verify notices a flipped bit anywhere in the vault', async () => {
  const random = seededRandom(SEED);
  const disk = furnished.afterKill();
  const database = await openOn(disk);
  const verifyAll = () => contentOf(database, (collection) => collection.verify());
  await verifyAll();
  for (const [path, bytes] of imageOf(disk)) {
    if (isCache(path)) continue;
    const offsets = Array.from({ length: Math.ceil(bytes.length / 61) }, (_, index) => index * 61);
    for (const at of sampleOf(offsets, 10, random)) {
      disk.replace(path, spliced(bytes, at, 1, Buffer.of(bytes[at] ^ (1 << random.below(8)))));
      expect((await outcomeOf(verifyAll())).error?.code, `${path} at ${at}`).toBe('CORRUPT');
      tried++;
    }
    disk.replace(path, bytes);
  }
});

describe('the check catches', () => {
  const flipsOf = (kind, isFlipped) => {
    const [path, bytes] = [...imageOf(furnished)].find(([name]) => kindOf(name) === kind);
    return [{ name: 'flips', files: [[path, bytes.map((byte, at) => (isFlipped(at) ? byte ^ 1 : byte))]] }];
  };

  function ignoreTags() {
    onTestFinished(() => vi.restoreAllMocks());
    for (const method of ['openSlots', 'openScatteredSlots']) {
      const original = slotCipher()[method];
      vi.spyOn(slotCipher(), method).mockImplementation((...parameters) => original(...parameters) || true);
    }
  }

  test('a snapshot whose tags go unchecked', async () => {
    ignoreTags();
    const inFirstVector = flipsOf('snapshot', (at) => at === 9);
    await expect(tamperWithAll(inFirstVector, false)).rejects.toThrow(/flips: expected/);
  });

  test('a tree whose tags go unchecked', async () => {
    ignoreTags();
    // A bucket here is one page of slots, each an address of 4 bytes, a vector of 16 and a tag of 16.
    const inEveryVector = flipsOf('refinement', (at) => (at % PAGE) % 36 === 5);
    await expect(tamperWithAll(inEveryVector, false)).rejects.toThrow(/flips/);
  });
});
