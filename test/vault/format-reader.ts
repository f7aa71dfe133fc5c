// A reader of the vault, written from docs/format.md. It must import nothing but Node's own modules.
import { createDecipheriv, createHash, hkdfSync } from 'node:crypto';
import { inflateRawSync } from 'node:zlib';

const WIDTHS = { u8: 1, f16: 2, u32: 4, f32: 4 };
const NO_SLOT = 0xffffffff;
const SEALED_CHUNK = 262_144;

const hex = (text) => Buffer.from(text, 'hex');
const sha256 = (bytes) => createHash('sha256').update(bytes).digest();

function derive(key, salt, purpose, databaseId, collectionId = '') {
  return Buffer.from(hkdfSync('sha256', key, salt, `onyx/1/${purpose}/${databaseId}/${collectionId}`, 32));
}

function unseal(key, number, sealed, additional = Buffer.alloc(0)) {
  const nonce = Buffer.alloc(12);
  nonce.writeBigUInt64LE(BigInt(number));
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: 16 });
    decipher.setAAD(additional).setAuthTag(sealed.subarray(-16));
    return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]);
  } catch {
    return undefined;
  }
}

function need(holds, what) {
  if (!holds) throw new Error(`The vault departs from docs/format.md: ${what}`);
}

/** The manifest in one copy, or undefined if the key does not open it. */
export function readManifest(file, masterKey) {
  if (file.toString('latin1', 0, 8) !== 'ONYXVALT') return undefined;
  const header = file.subarray(0, 80);
  const databaseId = header.toString('hex', 16, 32);
  const key = derive(masterKey, header.subarray(40, 72), 'manifest', databaseId);
  const body = unseal(key, 0, file.subarray(80, header.readUInt32LE(12)), header);
  if (!body) return undefined;
  need([1, 2].includes(header.readUInt32LE(8)) && header.readUInt32LE(12) % 4096 === 0, 'version and length');
  need(derive(masterKey, '', 'key-id', databaseId).subarray(0, 8).equals(header.subarray(32, 40)), 'key id');
  need(sha256(header.subarray(0, 72)).subarray(0, 8).equals(header.subarray(72)), 'checksum');
  return { databaseId, version: header.readUInt32LE(8), ...JSON.parse(body.toString()) };
}

/** The plain bytes of one copy of a sheet, or undefined if the key does not open it. */
export function readSheet({ databaseId }, { salt }, name, file, masterKey) {
  const key = derive(masterKey, Buffer.concat([hex(salt), Buffer.from(name)]), 'roster', databaseId);
  const chunks = Array.from({ length: Math.ceil(file.length / SEALED_CHUNK) }, (_, number) =>
    unseal(key, number, file.subarray(number * SEALED_CHUNK, (number + 1) * SEALED_CHUNK)),
  );
  return chunks.every(Boolean) ? Buffer.concat(chunks) : undefined;
}

/** The entries in a sheet's plain bytes. One that was dropped has only `id` and `dropped`. */
export function entriesOfSheet(plain) {
  const entries = new Map();
  for (const line of plain.toString().split('\n').slice(0, -1)) {
    const entry = JSON.parse(line);
    const { description, slots, preamble, columns, arrays } = entries.get(entry.like) ?? entry;
    entries.set(entry.id, { ...entry, description, slots, preamble, columns, arrays });
  }
  return [...entries.values()];
}

function rosterOf(manifest, readFile, masterKey) {
  const entries = new Map();
  for (const sheet of manifest.sheets ?? []) {
    const [first, second] = ['a', 'b']
      .map((copy) => `${sheet.token}-${copy}.roster`)
      .map((name) => readSheet(manifest, sheet, name, readFile(name), masterKey));
    need(first?.length === sheet.bytes && second?.equals(first), 'two equal copies of a sheet');
    for (const entry of entriesOfSheet(first)) entries.set(entry.id, entry);
  }
  for (const id of manifest.dropped ?? []) entries.delete(id);
  for (const entry of manifest.collections) entries.set(entry.id, entry);
  return [...entries.values()].filter(({ dropped }) => !dropped);
}

function chunksOf({ databaseId }, entry, file) {
  const key = derive(hex(entry.key), hex(entry.snapshots[0].salt), 'snapshot', databaseId, entry.id);
  return Array.from({ length: Math.ceil(file.length / SEALED_CHUNK) }, (_, number) =>
    unseal(key, number, file.subarray(number * SEALED_CHUNK, (number + 1) * SEALED_CHUNK)),
  );
}

function* framesOf({ databaseId }, entry, file) {
  const [snapshot] = entry.snapshots;
  let head = {
    commit: snapshot.commit,
    hash: sha256(hex(snapshot.salt)).toString('hex'),
    bytes: 0,
    frames: 0,
    inserted: 0,
  };
  yield { head };
  while (head.bytes < file.length) {
    const frame = file.subarray(head.bytes);
    const salt = Buffer.concat([hex(snapshot.salt), frame.subarray(0, 32)]);
    const key = derive(hex(entry.key), salt, 'frame', databaseId, entry.id);
    const header = unseal(key, 0, frame.subarray(32, 96));
    const body = header && unseal(key, 1, frame.subarray(96, header.readUInt32LE(8)));
    if (!body) return;
    const commit = Number(header.readBigUInt64LE(0));
    need(header.toString('hex', 16, 48) === head.hash && commit > head.commit, 'the chain of frames');
    head = {
      commit,
      hash: sha256(frame.subarray(0, 96)).toString('hex'),
      bytes: head.bytes + header.readUInt32LE(8),
      frames: head.frames + 1,
      inserted: head.inserted + header.readUInt32LE(12),
    };
    yield { head, body };
  }
}

/** Whatever a manifest's keys open of a file, whether or not the manifest lists it. */
export function decryptFile(manifest, name, file) {
  return manifest.collections
    .flatMap((entry) =>
      name.endsWith('.log')
        ? [...framesOf(manifest, entry, file)].map(({ body }) => body)
        : chunksOf(manifest, entry, file),
    )
    .filter(Boolean);
}

function rowOf(columns) {
  let offset = 0;
  const places = {};
  for (const { name, type, length } of columns) {
    places[name] = [offset, offset + length * WIDTHS[type]];
    offset = places[name][1];
  }
  return { bytes: Math.ceil(offset / 4) * 4, column: (row, name) => places[name] && row.subarray(...places[name]) };
}

function takeTails(list, tails) {
  for (let at = 0; at + 8 <= list.length && list.readUInt32LE(at + 4) > 0; at += 8 + list.readUInt32LE(at + 4)) {
    tails.set(list.readUInt32LE(at), list.subarray(at + 8, at + 8 + list.readUInt32LE(at + 4)));
  }
}

/** `state` has the arrays' blocks, the tails, `nextId`, and a way to mark an entry as deleted. */
function replay(body, state) {
  let position = 0;
  const take = (length) => {
    position += length;
    return body.subarray(position - length, position);
  };
  const words = (count) => Array.from({ length: count }, () => take(4).readUInt32LE());
  const applyGroup = (blocks) => {
    const [offset, width, count] = words(3);
    for (const number of words(count)) {
      const row = take(width);
      if (number !== NO_SLOT) row.copy(blocks[number], offset);
    }
  };
  const [deletedCount, bitmapBytes, groupCount] = words(3);
  for (const slot of words(deletedCount)) if (slot !== NO_SLOT) state.remove(slot);
  const bitmap = take(bitmapBytes);
  for (let slot = 0; slot < 8 * bitmapBytes; slot++) if ((bitmap[slot >> 3] >> (slot % 8)) & 1) state.remove(slot);
  for (let group = 0; group < groupCount; group++) applyGroup(state.arrays[0]);
  const [otherCount, noteBytes] = body.length - position < 8 ? [0, 0] : words(2);
  for (let group = 0; group < otherCount; group++) applyGroup(state.arrays[words(1)[0]]);
  const note = take(noteBytes);
  if (noteBytes > 0) state.nextId = Number(note.readBigUInt64LE());
  takeTails(note.subarray(40), state.tails);
  need(
    body.subarray(position).every((byte) => byte === 0),
    'padding',
  );
}

function vectorOf(bytes, { vectorType = 'float32', dimensions }) {
  const half = (bits) => {
    const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
    return (bits >> 15 ? -1 : 1) * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
  };
  const valueAt = {
    float32: (index) => bytes.readFloatLE(4 * index),
    float16: (index) => half(bytes.readUInt16LE(2 * index)),
    int8: (index) => Math.fround((bytes.readInt8(4 + index) * bytes.readFloatLE(0)) / 127),
  }[vectorType];
  return Array.from({ length: dimensions }, (_, index) => valueAt(index));
}

function sparseAt(bytes, start) {
  const vectors = {};
  for (let at = start + 4; at < start + bytes.readUInt32LE(start); ) {
    const name = bytes.toString('utf8', at + 1, at + 1 + bytes[at]);
    const first = at + 1 + bytes[at] + 4;
    const length = bytes.readUInt32LE(first - 4);
    const indices = Array.from({ length }, (_, entry) => bytes.readUInt32LE(first + 4 * entry));
    vectors[name] = { indices, values: indices.map((_, entry) => bytes.readFloatLE(first + 4 * (length + entry))) };
    at = first + 8 * length;
  }
  return vectors;
}

function unpacked(bytes) {
  let at = 1;
  const length = (shift = 0) => ((bytes[at] & 127) << shift) + (bytes[at++] & 128 ? length(shift + 7) : 0);
  const [flags, idBytes, metadataBytes] = [bytes[0], length(), length()];
  const storedMetadataBytes = flags & 4 ? length() : metadataBytes;
  const textBytes = flags & 8 ? length() : undefined;
  const metadataAt = at + idBytes + (flags & 16 ? bytes.readUInt32LE(at + idBytes) : 0);
  const textAt = metadataAt + storedMetadataBytes;
  const part = (stored, deflated) => (deflated ? inflateRawSync(stored) : stored);
  const [metadata, text] = [
    part(bytes.subarray(metadataAt, textAt), flags & 4),
    part(bytes.subarray(textAt), flags & 8),
  ];
  need(
    metadata.length === metadataBytes && text.length === (textBytes ?? text.length),
    'the lengths of a packed record',
  );
  const record = { id: bytes.toString('utf8', at, at + idBytes) };
  if (flags & 16) record.sparse = sparseAt(bytes, at + idBytes);
  if (flags & 1) record.text = text.toString(flags & 2 ? 'utf16le' : 'utf8');
  if (metadataBytes > 0) record.metadata = JSON.parse(metadata.toString());
  return record;
}

function packedRecordOf(slot, locator, { arrays, tails }) {
  const [page, size] = [arrays[2][locator.readUInt32LE(0)], locator.readUInt32LE(4)];
  let at = 0;
  while (page.readUInt32LE(at) !== slot) at += 6 + page.readUInt16LE(at + 4);
  const piece = page.subarray(at + 6, at + 6 + page.readUInt16LE(at + 4));
  const bytes = piece.length < size ? Buffer.concat([piece, tails.get(slot)]) : piece;
  need(bytes.length === size, 'the size of a packed record');
  return unpacked(bytes);
}

function recordOf(bytes) {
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

function readCollection(manifest, entry, readFile) {
  const [preamble, row] = [rowOf(entry.preamble), rowOf(entry.columns)];
  const file = readFile(entry.snapshots[0].file);
  const plain = Buffer.concat(chunksOf(manifest, entry, file));
  let end = preamble.bytes;
  const arrays = [{ blocks: entry.slots, blockBytes: row.bytes }, ...(entry.arrays ?? [])].map(
    ({ name, blocks, blockBytes }) => {
      const start = end;
      end += blocks * blockBytes;
      if (name === 'tails') return plain.subarray(start, end);
      return Array.from({ length: blocks }, (_, block) =>
        plain.subarray(start + block * blockBytes).subarray(0, blockBytes),
      );
    },
  );
  need(file.length === entry.snapshots[0].bytes && plain.length === end, 'length');
  const [entries] = arrays;
  const nextId = Number(preamble.column(plain, 'nextId').readBigUInt64LE());
  const state = { arrays, tails: new Map(), nextId, remove: (slot) => row.column(entries[slot], 'state').fill(2) };
  if (entry.arrays) takeTails(arrays[1], state.tails);
  const frames = [...framesOf(manifest, entry, readFile(entry.logs[0].file))];
  const recorded = Object.entries(entry.logs[0].head);
  need(
    frames.some(({ head }) => recorded.every(([name, value]) => head[name] === value)),
    'the recorded head',
  );
  for (const { body } of frames) if (body) replay(body, state);

  const records = entries.flatMap((bytes, slot) => {
    if (row.column(bytes, 'state')[0] !== 1) return [];
    const column = row.column(bytes, 'record');
    const record = entry.arrays ? packedRecordOf(slot, column, state) : recordOf(column);
    return [{ ...record, vector: vectorOf(row.column(bytes, 'vector'), entry.description.settings) }];
  });
  const text = (base64) => Buffer.from(base64.trim(), 'base64').toString();
  return {
    name: text(entry.name),
    settings: { ...entry.description.settings, properties: JSON.parse(text(entry.properties)) },
    nextId: state.nextId,
    records,
    entry,
    quantizers: preamble.column(plain, 'quantizers'),
    column: (slot, name) => row.column(entries[slot], name),
  };
}

/** Every collection of a vault. `readFile` gives the bytes of a file in its directory. */
export function readVault(readFile, masterKey) {
  const copies = ['manifest-a', 'manifest-b'].flatMap((name) => readManifest(readFile(name), masterKey) ?? []);
  const [manifest] = copies.sort((left, right) => right.commit - left.commit);
  need(manifest?.requires.length === 0, 'a manifest that needs no later feature');
  return rosterOf(manifest, readFile, masterKey).map((entry) => readCollection(manifest, entry, readFile));
}
