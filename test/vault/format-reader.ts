// A reader of the vault, written from docs/format.md. It and its parts in format/ import nothing but Node's own modules.
// This file has "The snapshot", and the steps that apply a log to it.
import { chunksOf, derive, hex, need } from './format/ciphers.js';
import { changesIn, framesOf } from './format/log.js';
import { packedBytesOf, packedRecordOf, paddedRecordOf, tailsIn, vectorOf } from './format/records.js';
import { nameOf, newestManifest, rosterOf, settingsOf } from './format/roster.js';

export { filesInBucket } from './format/bucket.js';
export { entriesOfSheet, readManifest, readSheet } from './format/roster.js';

const WIDTHS = { u8: 1, f16: 2, u32: 4, f32: 4 };

function snapshotChunksOf({ databaseId }, { id, key, snapshots }, file) {
  return chunksOf(derive(hex(key), hex(snapshots[0].salt), 'snapshot', databaseId, id), file);
}

/** Whatever a manifest's keys open of a file, whether or not the manifest lists it. */
export function decryptFile(manifest, name, file) {
  return manifest.collections
    .flatMap((entry) =>
      name.endsWith('.log')
        ? [...framesOf(manifest, entry, file)].map(({ body }) => body)
        : snapshotChunksOf(manifest, entry, file),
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
  const column = (row, name) => places[name] && row.subarray(...places[name]);
  return { bytes: Math.ceil(offset / 4) * 4, places, column };
}

/** The state of a collection before its log: views of the snapshot's plain bytes. */
function readSnapshot(manifest, entry, file) {
  const [preamble, row] = [rowOf(entry.preamble), rowOf(entry.columns)];
  const chunks = snapshotChunksOf(manifest, entry, file);
  need(file.length === entry.snapshots[0].bytes && chunks.every(Boolean), 'a whole snapshot');
  const plain = Buffer.concat(chunks);
  let end = preamble.bytes;
  const take = (bytes) => {
    end += bytes;
    return plain.subarray(end - bytes, end);
  };
  const takeBlocks = ({ blocks, blockBytes }) => Array.from({ length: blocks }, () => take(blockBytes));
  const [tailArray = { blocks: 0 }, pageArray = { blocks: 0 }] = entry.arrays ?? [];
  const entries = takeBlocks({ blocks: entry.slots, blockBytes: row.bytes });
  const tails = new Map(tailsIn(take(tailArray.blocks)));
  const pages = takeBlocks(pageArray);
  need(plain.length === end, "the lengths of a snapshot's arrays");
  const nextId = Number(preamble.column(plain, 'nextId').readBigUInt64LE());
  return { row, entries, tails, pages, nextId, quantizers: preamble.column(plain, 'quantizers') };
}

/** The frames that count. */
function readLog(manifest, entry, readFile) {
  const [{ file, head: listed }] = entry.logs;
  const bytes = readFile('unfinished-backup') ? readFile(file).subarray(0, listed.bytes) : readFile(file);
  const frames = [...framesOf(manifest, entry, bytes)];
  const isListed = ({ head }) => Object.entries(listed).every(([name, value]) => head[name] === value);
  need(frames.some(isListed), "the manifest's head");
  return { head: frames.at(-1).head, commits: frames.slice(1).map(({ body }) => changesIn(body)) };
}

function apply({ deleted, rows, note }, state) {
  const { row, entries, pages, tails } = state;
  const [recordStart, recordEnd] = row.places.record;
  for (const slot of deleted) {
    row.column(entries[slot], 'state').fill(0);
    tails.delete(slot);
  }
  for (const { array, block, offset, bytes } of rows) {
    bytes.copy({ 0: entries, 2: pages }[array][block], offset);
    if (array === 0 && offset <= recordStart && offset + bytes.length >= recordEnd) tails.delete(block);
  }
  if (note.length > 0) state.nextId = Number(note.readBigUInt64LE());
  for (const [slot, tail] of tailsIn(note.subarray(40))) tails.set(slot, tail);
}

function readCollection(manifest, entry, readFile) {
  const settings = settingsOf(entry);
  const state = readSnapshot(manifest, entry, readFile(entry.snapshots[0].file));
  const { head, commits } = readLog(manifest, entry, readFile);
  for (const changes of commits) apply(changes, state);

  const { row, entries, pages, tails, nextId, quantizers } = state;
  const viewOf = (bytes) => ({
    vector: vectorOf(row.column(bytes, 'vector'), settings),
    column: (name) => row.column(bytes, name),
  });
  const live = entries.flatMap((bytes, slot) =>
    row.column(bytes, 'state')[0] === 1 ? { slot, ...viewOf(bytes) } : [],
  );
  const records = live.map(({ slot, vector, column }) => ({
    ...(entry.arrays
      ? packedRecordOf(packedBytesOf(slot, column('record'), pages, tails))
      : paddedRecordOf(column('record'))),
    vector,
  }));
  const wholeRows = commits.flatMap(({ rows }) =>
    rows.filter((one) => one.array === 0 && one.bytes.length === row.bytes),
  );
  const inserts = wholeRows.map(({ bytes }) => viewOf(bytes));
  return { name: nameOf(entry), settings, records, nextId, entry, head, commits, tails, quantizers, live, inserts };
}

/**
 * Every collection of a vault: its `name`, `settings`, `records` and `nextId`. The rest is for tests of the format: `live`
 * has the entries of the records, and `inserts` the whole entries of the log. `read` gives a file's bytes, or throws.
 */
export function readVault(read, masterKey) {
  const readFile = (name) => {
    try {
      return read(name);
    } catch {
      return undefined;
    }
  };
  const manifest = newestManifest(readFile, masterKey);
  return rosterOf(manifest, readFile, masterKey).map((entry) => readCollection(manifest, entry, readFile));
}
