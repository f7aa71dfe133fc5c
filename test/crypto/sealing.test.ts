import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { openChunk, sealChunk } from '../../src/crypto/chunk.js';
import { KeyedHash } from '../../src/crypto/keyed-hash.js';
import { deriveKey } from '../../src/crypto/keys.js';
import { Random } from '../../src/crypto/random.js';
import { SealedReader, SealedWriter, sealedBytes } from '../../src/crypto/sealed-stream.js';
import { SimulatedDisk } from '../durability/simulated-disk.js';
import { expectRefusal, KEY, seededRandom } from '../support/fixtures.js';

const SECRET = { key: KEY, databaseId: 'aa', collectionId: 'bb' };
const CHUNK = 256 * 1024;

test('a chunk opens only under its own key, number and bound bytes', () => {
  const bound = Buffer.from('header');
  const sealed = sealChunk(KEY, 5, Buffer.from('plain'), bound);
  expect(openChunk(KEY, 5, sealed, bound).toString()).toBe('plain');
  expect(openChunk(new Uint8Array(32), 5, sealed, bound)).toBeUndefined();
  expect(openChunk(KEY, 5 + 2 ** 32, sealed, bound)).toBeUndefined();
  expect(openChunk(KEY, 5, sealed)).toBeUndefined();
  for (let length = 0; length < sealed.length; length++) {
    expect(openChunk(KEY, 5, sealed.subarray(0, length), bound)).toBeUndefined();
  }
});

test('a derived key differs by purpose, database, collection and salt', () => {
  const keys = [
    deriveKey(SECRET, 'frame'),
    deriveKey(SECRET, 'snapshot'),
    deriveKey({ ...SECRET, databaseId: 'ab' }, 'frame'),
    deriveKey({ ...SECRET, databaseId: 'aab', collectionId: 'b' }, 'frame'),
    deriveKey(SECRET, 'frame', Buffer.alloc(32, 1)),
    deriveKey(SECRET, 'frame', Buffer.alloc(32, 1), Buffer.alloc(32, 2)),
  ];
  expect(new Set(keys.map((key) => key.toString('hex'))).size).toBe(keys.length);
});

test('a keyed hash is the first 96 bits of SHA-256 over the key and the text', () => {
  const prefix = deriveKey(SECRET, 'hash').toString('base64url', 0, 24);
  const digest = createHash('sha256').update(`${prefix}é😀`).digest();
  expect([...new KeyedHash(deriveKey(SECRET, 'hash')).all(['é😀'])]).toEqual(
    [0, 4, 8].map((at) => digest.readUInt32BE(at)),
  );
});

test('a random number is drawn again where the remainder would favour low values', () => {
  const bound = 3 * 2 ** 29;
  const random = new Random((bytes) => new Uint32Array(bytes.buffer).set([bound, 2 ** 31 - 1, bound - 1, 5]));
  expect([random.below(bound), random.below(bound)]).toEqual([bound - 1, 5]);
});

describe('a sealed stream', () => {
  async function written(length) {
    const disk = Object.assign(new SimulatedDisk(seededRandom(length)), { shortTransfers: true });
    const place = { file: await disk.open('/stream', 'create'), path: '/stream', key: KEY, offset: 0 };
    const plain = disk.random.bytes(length);
    const writer = new SealedWriter(place);
    for (let at = 0; at < length; at += 100_000) await writer.write(plain.subarray(at, at + 100_000));
    expect(await writer.finish()).toBe(sealedBytes(length));
    const readBack = async () => {
      const into = Buffer.alloc(length);
      await new SealedReader(place, length).read(into);
      return into.equals(plain);
    };
    return { disk, readBack, sealed: disk.contents('/stream') };
  }

  test.each([0, 1, CHUNK - 17, CHUNK - 16, CHUNK - 15, 3 * CHUNK, 21 * CHUNK])(
    'of %i bytes comes back whole',
    async (length) => {
      const { sealed, readBack } = await written(length);
      expect(sealed).toHaveLength(sealedBytes(length));
      expect(await readBack()).toBe(true);
    },
  );

  test.each([[[1, 0, 2]], [[0, 0, 2]], [[0, 2]], [[0, 1]]])('with its chunks as %j is CORRUPT', async (order) => {
    const { disk, sealed, readBack } = await written(3 * (CHUNK - 16));
    disk.replace('/stream', Buffer.concat(order.map((at) => sealed.subarray(at * CHUNK, (at + 1) * CHUNK))));
    await expectRefusal(readBack(), 'CORRUPT', /chunk \d/);
  });

  test('reports a write that failed behind its back', async () => {
    const disk = new SimulatedDisk(seededRandom(1));
    const writer = new SealedWriter({ file: await disk.open('/stream', 'create'), key: KEY, offset: 0 });
    disk.isFull = () => true;
    await writer.write(Buffer.alloc(CHUNK - 16));
    await expectRefusal(writer.finish(), 'IO', /full/);
  });
});
