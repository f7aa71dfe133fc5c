// The small structures inside a vault, and the anchor's file, each by itself. vault.test.ts damages whole databases.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { PackedBody, packBodies } from '../../src/database/records/packed-body.js';
import { dropPieces, forEachPiece, writePiece } from '../../src/database/records/page.js';
import { Tails } from '../../src/database/records/tails.js';
import { bodyBytes, PaddedBody, RECORD_HEADER_BYTES, writeBody } from '../../src/database/schema/record-body.js';
import { encodeSparse } from '../../src/database/schema/sparse.js';
import { inflateInto } from '../../src/kernels/deflate.js';
import { portableDeflateKernels } from '../../src/kernels/deflate-portable.js';
import { LogIndex } from '../../src/vault/bucket/log-index.js';
import { fileAnchor } from '../../src/vault/file-anchor.js';
import { file } from '../formats/files.js';
import { fuzz, parsed, withCode } from './driver.js';
import { damagedBytes, mutatedBytes, mutatedText, pick } from './mutation.js';

const isCorrupt = withCode('CORRUPT');
const TEXT = 'Words that come again and again are short once they are packed. '.repeat(4);
const BODIES = [
  { id: 'a', text: TEXT, metadataJson: JSON.stringify({ note: TEXT }) },
  { id: 'é', text: 'half \ud800', metadataJson: '{"n":1}' },
  { id: 'c', sparseBytes: encodeSparse({ words: { indices: [1, 5], values: [0.5, 2] } }) },
];

function padded(body) {
  const bytes = Buffer.alloc(RECORD_HEADER_BYTES + bodyBytes(body) + 8);
  writeBody(body, bytes, 0);
  return bytes;
}

test.each([
  ['packed records', async () => packBodies(BODIES), damagedBytes, (bytes) => new PackedBody(bytes)],
  ['padded records', async () => BODIES.map(padded), mutatedBytes, (bytes) => new PaddedBody(bytes, 0, bytes.length)],
])('damaged %s are refused, or give a record with an id', async (name, seedsOf, mutate, bodyIn) => {
  const seeds = await seedsOf();
  await fuzz(name, { quick: 200, long: 100_000 }, async (random, shown) => {
    const bytes = shown(mutate(random, pick(random, seeds)));
    const { value: record, isRefused } = await parsed(() => bodyIn(bytes).decode(), isCorrupt);
    if (record) expect(record.id).not.toBe('');
    return isRefused;
  });
});

test('a damaged page is refused, or has pieces that lie within it and survive the dropping of others', () =>
  fuzz('pages', { quick: 200, long: 50_000 }, async (random) => {
    const [page, pageBytes] = [Buffer.alloc(96), 96];
    for (let slot = 0, at = 0; slot < 3; slot++) at += writePiece(page, at, pageBytes, slot, random.bytes(20));
    const pages = Buffer.concat([page, mutatedBytes(random, page), page]);
    const piecesNow = () => {
      const pieces = [];
      forEachPiece(pages, pageBytes, pageBytes, (slot, from, to) =>
        pieces.push([slot, pages.toString('hex', from, to)]),
      );
      return pieces;
    };
    const { value: pieces, isRefused } = await parsed(piecesNow, isCorrupt);
    if (isRefused) return true;
    dropPieces(pages, pageBytes, pageBytes, (slot) => slot !== 1);
    expect(piecesNow()).toEqual(pieces.filter(([slot]) => slot !== 1));
    expect(page.equals(pages.subarray(0, pageBytes)) && page.equals(pages.subarray(-pageBytes))).toBe(true);
    return false;
  }));

test('a damaged list of tails is refused, or gives tails that fit its size', () =>
  fuzz('tails', { quick: 100, long: 50_000 }, async (random) => {
    const [written, tails] = [new Tails(), new Tails()];
    for (const slot of [3, 4]) written.set(slot, random.bytes(12));
    const list = mutatedBytes(random, written.encode(64));
    const { isRefused } = await parsed(() => tails.read({ read: (into) => into.set(list) }, list.length), isCorrupt);
    expect(tails.encode(list.length)).toHaveLength(list.length);
    return isRefused;
  }));

test('both inflaters take just the streams that zlib expands to the right length, and write nowhere else', () =>
  fuzz('inflater', { quick: 100, long: 50_000 }, async (random, shown) => {
    const plain = Buffer.from(TEXT.slice(random.below(TEXT.length)));
    const stream = shown(damagedBytes(random, deflateRawSync(plain, { level: random.below(2) })));
    const { value } = await parsed(
      () => inflateRawSync(stream, { info: true }),
      (error) => error.code.startsWith('Z_'),
    );
    const fits = value?.buffer.length === plain.length && value.engine.bytesWritten === stream.length;
    for (const inflate of [inflateInto, portableDeflateKernels.inflateInto]) {
      const around = Buffer.alloc(plain.length + 2, 7);
      expect([inflate(stream, around.subarray(1, -1)), around[0], around.at(-1)]).toEqual([fits, 7, 7]);
      if (fits) expect(value.buffer.equals(around.subarray(1, -1))).toBe(true);
    }
    return !fits;
  }));

test("whatever a bucket lists, a log's pieces follow one another with no gap", () =>
  fuzz('names of log objects', { quick: 100, long: 50_000 }, async (random, shown) => {
    const index = new LogIndex('log/', { key: 'base', start: 0, bytes: 2 });
    let isWhole = true;
    for (let left = 6; left > 0 && isWhole; left--) {
      const offset = random.below(3) ? index.end : random.below(index.end + 2);
      const name = index.nameAt(offset) + (random.below(3) ? '' : `-from-${String(random.below(9)).padStart(15, '0')}`);
      isWhole = index.add(shown({ name: random.below(6) ? name : mutatedText(random, name), bytes: random.below(5) }));
    }
    const ends = index.pieces.map(({ start, bytes }) => start + bytes);
    expect(index.pieces.map(({ start }) => start)).toEqual([0, ...ends].slice(0, -1));
    return !isWhole;
  }));

test('a damaged anchor file is refused, or takes a swap from what it gives and keeps it', () =>
  fuzz('anchor files', { quick: 20, long: 3000 }, async (random, shown) => {
    const seeds = ['{"generation":"0123456789abcdef"}\n{"a":"00ff"}\n{"a":"01ff","b":"02"}\n', '{"a":"00ff"}'];
    const path = file('anchor', shown(mutatedText(random, pick(random, seeds))));
    const { value, isRefused } = await parsed(() => fileAnchor(path).read('a'), isCorrupt);
    if (isRefused) return true;
    expect(await fileAnchor(path).compareAndSwap('a', value, Buffer.of(9))).toBe(true);
    expect(await fileAnchor(path).read('a')).toEqual(Buffer.of(9));
    return false;
  }));
