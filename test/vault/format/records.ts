// The vectors of "The snapshot", and "Records", in docs/format.md.
import { inflateRawSync } from 'node:zlib';
import { need } from './ciphers.js';

function halfOf(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  return (bits >> 15 ? -1 : 1) * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
}

export function vectorOf(bytes, { vectorType, dimensions }) {
  const valueAt = {
    float32: (index) => bytes.readFloatLE(4 * index),
    float16: (index) => halfOf(bytes.readUInt16LE(2 * index)),
    int8: (index) => Math.fround(bytes.readInt8(4 + index) * (bytes.readFloatLE(0) / 127)),
  }[vectorType];
  return Array.from({ length: dimensions }, (_, index) => valueAt(index));
}

function sparseAt(bytes, start) {
  const vectors = [];
  for (let at = start + 4; at < start + bytes.readUInt32LE(start); ) {
    const name = bytes.toString('utf8', at + 1, at + 1 + bytes[at]);
    const first = at + 1 + bytes[at] + 4;
    const length = bytes.readUInt32LE(first - 4);
    const indices = Array.from({ length }, (_, entry) => bytes.readUInt32LE(first + 4 * entry));
    const values = Array.from({ length }, (_, entry) => bytes.readFloatLE(first + 4 * (length + entry)));
    vectors.push([name, { indices, values }]);
    at = first + 8 * length;
  }
  return Object.fromEntries(vectors);
}

export function paddedRecordOf(bytes) {
  const flags = bytes.readUInt16LE(0);
  const textAt = 8 + (flags & 0x3fff);
  const metadataAt = textAt + bytes.readUIntLE(2, 3);
  const end = metadataAt + (bytes.readUIntLE(5, 3) & 0x7f_ffff);
  const record = { id: bytes.toString('utf8', 8, textAt) };
  if (flags & 0x4000) record.text = bytes.toString(flags & 0x8000 ? 'utf16le' : 'utf8', textAt, metadataAt);
  if (bytes[7] & 0x80) record.sparse = sparseAt(bytes, end);
  if (end > metadataAt) record.metadata = JSON.parse(bytes.toString('utf8', metadataAt, end));
  return record;
}

/** Each slot of a list of tails, with its tail. */
export function* tailsIn(list) {
  for (let at = 0; at + 8 <= list.length && list.readUInt32LE(at + 4) > 0; at += 8 + list.readUInt32LE(at + 4)) {
    yield [list.readUInt32LE(at), list.subarray(at + 8, at + 8 + list.readUInt32LE(at + 4))];
  }
}

function* piecesIn(page) {
  for (let at = 0; at + 6 <= page.length && page.readUInt16LE(at + 4) > 0; at += 6 + page.readUInt16LE(at + 4)) {
    yield [page.readUInt32LE(at), page.subarray(at + 6, at + 6 + page.readUInt16LE(at + 4))];
  }
}

/** The bytes of a packed record, from its entry's `record` column. */
export function packedBytesOf(slot, column, pages, tails) {
  const pieces = [...piecesIn(pages[column.readUInt32LE(0)])].filter(([owner]) => owner === slot);
  need(pieces.length === 1, 'one piece for a live slot');
  const bytes = Buffer.concat([pieces[0][1], tails.get(slot) ?? Buffer.alloc(0)]);
  need(bytes.length === column.readUInt32LE(4), 'the size of a packed record');
  return bytes;
}

export function packedRecordOf(bytes) {
  let at = 1;
  const length = (shift = 0) => ((bytes[at] & 127) << shift) + (bytes[at++] & 128 ? length(shift + 7) : 0);
  const [flags, idBytes, metadataBytes] = [bytes[0], length(), length()];
  const storedMetadataBytes = flags & 4 ? length() : metadataBytes;
  const textBytes = flags & 8 ? length() : undefined;
  const metadataAt = at + idBytes + (flags & 16 ? bytes.readUInt32LE(at + idBytes) : 0);
  const textAt = metadataAt + storedMetadataBytes;
  const expanded = (stored, flag) => (flags & flag ? inflateRawSync(stored) : stored);
  const [metadata, text] = [expanded(bytes.subarray(metadataAt, textAt), 4), expanded(bytes.subarray(textAt), 8)];
  need(metadata.length === metadataBytes && text.length === (textBytes ?? text.length), "a packed record's lengths");

  const record = { id: bytes.toString('utf8', at, at + idBytes) };
  if (flags & 16) record.sparse = sparseAt(bytes, at + idBytes);
  if (flags & 1) record.text = text.toString(flags & 2 ? 'utf16le' : 'utf8');
  if (metadataBytes > 0) record.metadata = JSON.parse(metadata.toString());
  return record;
}
