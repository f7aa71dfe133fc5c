// "The manifest" and "Sheets" in docs/format.md.
import { chunksOf, derive, hex, need, sha256, unseal } from './ciphers.js';

const fromBase64 = (base64) => Buffer.from(base64.trimEnd(), 'base64').toString();

/** The manifest in one copy, or undefined if the key does not open it. */
export function readManifest(file, masterKey) {
  if (file?.toString('latin1', 0, 8) !== 'ONYXVALT') return undefined;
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

export function newestManifest(readFile, masterKey) {
  const copies = ['manifest-a', 'manifest-b'].flatMap((name) => readManifest(readFile(name), masterKey) ?? []);
  const [manifest] = copies.sort((left, right) => right.commit - left.commit);
  need(manifest?.requires.length === 0, 'a manifest that opens, and needs no later feature');
  return manifest;
}

/** The plain bytes of one copy of a sheet, or undefined if the key does not open it. */
export function readSheet({ databaseId }, { salt }, name, file, masterKey) {
  const chunks = chunksOf(derive(masterKey, Buffer.concat([hex(salt), Buffer.from(name)]), 'roster', databaseId), file);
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

/** The lines of every sheet, in order. One copy would do, but a writer has to make both. */
export function linesOfSheets(manifest, readFile, masterKey) {
  return (manifest.sheets ?? []).flatMap((sheet) => {
    const [first, second] = ['a', 'b']
      .map((copy) => `${sheet.token}-${copy}.roster`)
      .map((name) => readSheet(manifest, sheet, name, readFile(name), masterKey));
    need(first?.length === sheet.bytes && second?.equals(first), 'two equal copies of a sheet');
    return entriesOfSheet(first);
  });
}

export function rosterOf(manifest, readFile, masterKey) {
  const entries = new Map(linesOfSheets(manifest, readFile, masterKey).map((entry) => [entry.id, entry]));
  for (const id of manifest.dropped ?? []) entries.delete(id);
  for (const entry of manifest.collections) entries.set(entry.id, entry);
  return [...entries.values()].filter(({ dropped }) => !dropped);
}

export function nameOf(entry) {
  return fromBase64(entry.name);
}

export function settingsOf({ description, properties }) {
  const ifAbsent = { index: 'graph', vectorType: 'float32', recordLayout: 'padded' };
  return { ...ifAbsent, ...description.settings, properties: JSON.parse(fromBase64(properties)) };
}
