// Where logs end in the storage, which may be past what a replica's anchor names. An anchor that the writer does not use
// stands still, and neither a backup nor a reader must take its last commit for the database's without a word.
import { OnyxError } from '../../errors.js';
import type { Manifest, ManifestEntry } from '../manifest/manifest.js';
import { type Located, locate, sameVersion } from './locate.js';
import type { ManifestFollower } from './manifest-follower.js';
import { Stretch } from './stretch.js';

/** The entry with every whole frame, as a writer that opened now would take it. Undefined after a drop. */
async function wholeEntry(manifest: ManifestFollower, id: string): Promise<ManifestEntry | undefined> {
  const { site } = manifest.vault;
  for (;;) {
    const located = await locate(manifest, id);
    if (!located) return undefined;
    const { entry, head } = located;
    const goal = (await manifest.isUnfinishedBackup()) ? head : undefined;
    const [outcome] = await Promise.allSettled([Stretch.walk({ site, entry }, head, goal)]);
    // The last frames may be of later settings than the entry, and its files may have gone.
    await manifest.follow();
    if (!sameVersion(entry, manifest.vault.roster.entry(id))) continue;
    if (outcome.status === 'rejected') throw outcome.reason;
    return { ...entry, logs: [{ ...entry.logs[0], head: outcome.value.end }] };
  }
}

/** A replica's `Vault.atOneMoment`. It cannot hold the writer still, so each collection has a moment of its own. */
export async function withWholeLogs(
  manifest: ManifestFollower,
  use: (whole: Manifest) => Promise<void>,
): Promise<void> {
  const { vault } = manifest;
  await manifest.follow();
  // The number is the earlier one, so that no anchor takes this for a later commit. The format may only have risen since.
  const { commit } = vault.lastSwitch;
  const collections: ManifestEntry[] = [];
  for (const { id } of vault.entries()) {
    const entry = await wholeEntry(manifest, id);
    if (entry) collections.push(entry);
  }
  try {
    await use({ version: vault.lastSwitch.version, commit, collections });
  } catch (cause) {
    if (!(cause instanceof OnyxError) || !['CORRUPT', 'NOT_FOUND'].includes(cause.code)) throw cause;
    await manifest.follow();
    if (collections.every((entry) => sameVersion(entry, vault.roster.entry(entry.id)))) throw cause;
    const remedy = 'Try again, or back up through the writer (--url), which keeps its files until it is done.';
    throw new OnyxError('BUSY', `The writer has replaced files that were being copied. ${remedy}`, { cause });
  }
}

/** A writer moves its anchor before it begins the next commit, so its log is never two ahead of that. */
export async function hasOutrunAnchor(manifest: ManifestFollower, { entry, head }: Located): Promise<boolean> {
  const { end } = await Stretch.walk({ site: manifest.vault.site, entry }, head, undefined);
  if (end.commit < head.commit + 2) return false;
  const mark = await manifest.markOf(entry.id);
  return mark !== undefined && end.commit >= mark.commit + 2;
}
