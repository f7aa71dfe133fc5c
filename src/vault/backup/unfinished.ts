// The mark of a backup that is being added to. The host could forge it, but only to drop the last frames of logs, which
// it can do anyway, and which the anchor notices.
import { bestEffort, unlessMissing } from '../../promises.js';
import { WriteBrake } from '../custody.js';
import type { ManifestEntry } from '../manifest/manifest.js';
import { UNFINISHED_BACKUP, type VaultStorage } from '../storage.js';

/** Undefined if the file is missing. */
export async function sizeOf(storage: VaultStorage, name: string): Promise<number | undefined> {
  const file = await unlessMissing(storage.open(name));
  return file?.size().finally(() => bestEffort(file.close()));
}

export async function isUnfinished(storage: VaultStorage): Promise<boolean> {
  return (await sizeOf(storage, UNFINISHED_BACKUP)) !== undefined;
}

export async function markUnfinished(storage: VaultStorage): Promise<void> {
  await storage.create(UNFINISHED_BACKUP, async () => undefined);
  await storage.settle();
}

/** A mark that came back after a power cut would undo every write made since, so its removal is durable. */
export async function markFinished(storage: VaultStorage): Promise<void> {
  await storage.remove(UNFINISHED_BACKUP);
  await storage.settle();
}

/** Durably ends each log where its entry says. */
export async function cutToHeads(storage: VaultStorage, entries: ManifestEntry[]): Promise<void> {
  for (const { file, head } of entries.map(({ logs }) => logs[0])) {
    // Even one of the right length is cut, since a process that was killed may have cut it and not synced.
    if (((await sizeOf(storage, file)) ?? -1) >= head.bytes) await storage.cut(file, head.bytes, new WriteBrake());
  }
}

/** Makes a backup that was interrupted the earlier one again. It comes before any log is opened. */
export async function undoUnfinishedBackup(storage: VaultStorage, entries: ManifestEntry[]): Promise<void> {
  if (!(await isUnfinished(storage))) return;
  await cutToHeads(storage, entries);
  await markFinished(storage);
}
