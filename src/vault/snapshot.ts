import type { ByteSink } from '../crypto/byte-stream.js';
import { deriveKey, SALT_BYTES } from '../crypto/keys.js';
import { SealedWriter, sealedBytes } from '../crypto/sealed-stream.js';
import { bestEffort } from '../disk/transfer.js';
import { assert } from '../errors.js';
import { rowBytes } from './columns.js';
import { emptyHead } from './frame.js';
import { filesOf, type ManifestEntry } from './manifest.js';
import { type Site, secretOf } from './site.js';

const BATCH_BYTES = 1024 * 1024;
const TOKEN_BYTES = 8;

export type Geometry = Pick<ManifestEntry, 'slots' | 'preamble' | 'columns'>;

/** A manifest entry before its files exist. */
export type EntryDraft = Omit<ManifestEntry, 'snapshots' | 'logs'>;

export function snapshotPlainBytes({ slots, preamble, columns }: Geometry): number {
  return rowBytes(preamble) + slots * rowBytes(columns);
}

/** How many of an array's blocks a pass handles at a time. */
export function blocksPerBatch(blocks: number, blockBytes: number): number {
  return Math.max(1, Math.min(blocks, Math.floor(BATCH_BYTES / blockBytes)));
}

export async function removeFiles({ store }: Site, entry: ManifestEntry): Promise<void> {
  for (const name of filesOf(entry)) await bestEffort(store.remove(name));
}

/**
 * Writes a snapshot and its empty log, durably. `fill` writes the preamble and then every entry. They count for
 * nothing until a manifest lists the entry that is returned.
 */
export async function writeSnapshot(
  site: Site,
  draft: EntryDraft,
  fill: (sink: ByteSink) => Promise<void>,
): Promise<ManifestEntry> {
  const { store, random } = site;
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
  try {
    await store.create(snapshot.file, async (file) => {
      const writer = new SealedWriter({ file, path: store.pathOf(snapshot.file), key, offset: 0 });
      await fill(writer);
      assert((await writer.finish()) === bytes, 'a snapshot has one entry for each slot');
    });
    await store.create(entry.logs[0].file, async () => undefined);
    await store.settle();
    return entry;
  } catch (error) {
    await removeFiles(site, entry);
    throw error;
  }
}
