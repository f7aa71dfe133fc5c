import type { ByteSink } from '../crypto/byte-stream.js';
import { deriveKey, SALT_BYTES } from '../crypto/keys.js';
import { SealedWriter, sealedBytes } from '../crypto/sealed-stream.js';
import type { DiskFile } from '../disk/disk.js';
import { assert } from '../errors.js';
import { bestEffort } from '../promises.js';
import { sum } from '../sum.js';
import { rowBytes } from './columns.js';
import { emptyHead } from './log/frame.js';
import { type BlockArray, filesOf, type ManifestEntry } from './manifest/manifest.js';
import { type Site, secretOf } from './site.js';

const BATCH_BYTES = 1024 * 1024;
const TOKEN_BYTES = 8;

export type Geometry = Pick<ManifestEntry, 'slots' | 'preamble' | 'columns' | 'arrays'>;

/** A manifest entry before its files exist. */
export type EntryDraft = Omit<ManifestEntry, 'snapshots' | 'logs'>;

/** A snapshot's arrays, by their numbers. The entries come first. */
export function arraysOf({ slots, columns, arrays = [] }: Geometry): BlockArray[] {
  return [{ name: 'entries', blocks: slots, blockBytes: rowBytes(columns) }, ...arrays];
}

/** Where an array begins among a snapshot's plain bytes. */
export function arrayOffset(geometry: Geometry, array: number): number {
  const before = arraysOf(geometry).slice(0, array);
  return rowBytes(geometry.preamble) + sum(before.map(({ blocks, blockBytes }) => blocks * blockBytes));
}

export function snapshotPlainBytes(geometry: Geometry): number {
  return arrayOffset(geometry, Number.POSITIVE_INFINITY);
}

/** How many of an array's blocks a pass handles at a time. */
export function blocksPerBatch(blocks: number, blockBytes: number): number {
  return Math.max(1, Math.min(blocks, Math.floor(BATCH_BYTES / blockBytes)));
}

export async function writeZeros(sink: ByteSink, bytes: number): Promise<void> {
  const zeros = new Uint8Array(blocksPerBatch(bytes, 1));
  for (let left = bytes; left > 0; left -= zeros.length) await sink.write(zeros.subarray(0, left));
}

export async function removeFiles({ storage }: Site, entry: ManifestEntry): Promise<void> {
  for (const name of filesOf(entry)) await bestEffort(storage.remove(name));
}

/**
 * Writes a snapshot and its empty log, durably. `fill` writes the preamble and then every array. They count for
 * nothing until a manifest lists the entry that is returned.
 */
export async function writeSnapshot(
  site: Site,
  draft: EntryDraft,
  fill: (sink: ByteSink) => Promise<void>,
): Promise<ManifestEntry> {
  const { storage, random } = site;
  const stem = `${draft.id}-${random.bytes(TOKEN_BYTES).toString('hex')}`;
  const salt = random.bytes(SALT_BYTES);
  const bytes = sealedBytes(snapshotPlainBytes(draft));
  const snapshot = { file: `${stem}.snapshot`, salt: salt.toString('hex'), bytes, commit: 0 };
  const entry: ManifestEntry = {
    ...draft,
    snapshots: [snapshot],
    logs: [{ file: `${stem}.log`, head: emptyHead(snapshot) }],
  };
  const key = deriveKey(secretOf(site, draft), 'snapshot', salt);
  const seal = async (file: Pick<DiskFile, 'write'>): Promise<void> => {
    const writer = new SealedWriter({ file, path: storage.pathOf(snapshot.file), key, offset: 0 });
    await fill(writer);
    assert((await writer.finish()) === bytes, 'a snapshot has every block of its arrays');
  };
  try {
    await storage.create(snapshot.file, seal, bytes);
    await storage.create(entry.logs[0].file, async () => undefined);
    await storage.settle();
    return entry;
  } catch (error) {
    await removeFiles(site, entry);
    throw error;
  }
}
