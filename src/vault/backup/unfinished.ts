// The mark of a backup that is being added to. The host could forge it, but only to drop the last frames of logs, which
// it can do anyway, and which the anchor notices.
import { bestEffort, unlessMissing } from '../../disk/transfer.js';
import { WriteBrake } from '../custody.js';
import type { ManifestEntry } from '../manifest/manifest.js';
import { UNFINISHED_BACKUP, type VaultStore } from '../store.js';

/** Undefined if the file is missing. */
export async function sizeOf(store: VaultStore, name: string): Promise<number | undefined> {
  const file = await unlessMissing(store.open(name));
  return file?.size().finally(() => bestEffort(file.close()));
}

export async function isUnfinished(store: VaultStore): Promise<boolean> {
  return (await sizeOf(store, UNFINISHED_BACKUP)) !== undefined;
}

export async function markUnfinished(store: VaultStore): Promise<void> {
  await store.create(UNFINISHED_BACKUP, async () => undefined);
  await store.settle();
}

/** A mark that came back after a power cut would undo every write made since, so its removal is durable. */
export async function markFinished(store: VaultStore): Promise<void> {
  await store.remove(UNFINISHED_BACKUP);
  await store.settle();
}

/** Durably ends each log where its entry says. */
export async function cutToHeads(store: VaultStore, entries: ManifestEntry[]): Promise<void> {
  for (const { file, head } of entries.map(({ logs }) => logs[0])) {
    // Even one of the right length is cut, since a process that was killed may have cut it and not synced.
    if (((await sizeOf(store, file)) ?? -1) >= head.bytes) await store.cut(file, head.bytes, new WriteBrake());
  }
}

/** Makes a backup that was interrupted the earlier one again. It comes before any log is opened. */
export async function undoUnfinishedBackup(store: VaultStore, entries: ManifestEntry[]): Promise<void> {
  if (!(await isUnfinished(store))) return;
  await cutToHeads(store, entries);
  await markFinished(store);
}
