// Finds a collection's newest commit that counts, and the frames that lead there from where a replica is.
//
// What counts is the later of two commits: the one that the anchor names for the collection, and the one that the
// manifest records. If the anchor names none, it is the last whole frame, except in an unfinished backup.
import { hasCode, OnyxError } from '../../errors.js';
import type { AnchorMark, CommitId } from '../anchor.js';
import { emptyHead } from '../log/frame.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import type { OpenFile, Site } from '../site.js';
import { heldBack, type ManifestFollower } from './manifest-follower.js';
import { Stretch } from './stretch.js';

/** Where a replica is. */
export interface Position {
  entry: ManifestEntry;
  head: LogHead;
  /** Its log, if that is being held open. It can then be finished after a checkpoint has removed it. */
  held?: OpenFile;
}

export interface Located {
  entry: ManifestEntry;
  head: LogHead;
  /**
   * Absent if no frames lead here, and only a load does. `beforeCheckpoint` ends the old log, after which the
   * collection is the same as at the start of `frames`.
   */
  route?: { beforeCheckpoint?: Stretch; frames: Stretch };
}

/** Whether a frame means the same under both. */
export function sameVersion(left: ManifestEntry, right: ManifestEntry | undefined): boolean {
  const textOf = (entry: ManifestEntry): string =>
    JSON.stringify([entry.snapshots, entry.description, entry.properties]);
  return left === right || (right !== undefined && textOf(left) === textOf(right));
}

function goalOf(entry: ManifestEntry, mark: AnchorMark): CommitId {
  const [{ file, head }] = entry.logs;
  if (mark.commit > head.commit) return { commit: mark.commit, hash: mark.hash };
  if (mark.standingOf(head) === 'behind') throw heldBack(`${file} is a fork of what the anchor knows.`);
  return head;
}

async function routeFrom(
  site: Site,
  known: Position,
  entry: ManifestEntry,
  goal: CommitId | undefined,
): Promise<Located['route']> {
  const { continues } = entry;
  const { file } = known.entry.logs[0];
  if (file === entry.logs[0].file) return { frames: await Stretch.walk({ site, entry }, known.head, goal) };
  if (continues?.log !== file) return undefined;
  return {
    beforeCheckpoint: await Stretch.walk({ site, ...known }, known.head, continues.end),
    frames: await Stretch.walk({ site, entry }, continues.start ?? emptyHead(entry.snapshots[0]), goal),
  };
}

async function walk(
  manifest: ManifestFollower,
  entry: ManifestEntry,
  mark?: AnchorMark,
  known?: Position,
): Promise<Located> {
  const { site } = manifest.vault;
  if (!mark && (await manifest.isUnfinishedBackup())) return { entry, head: entry.logs[0].head };
  const goal = mark && goalOf(entry, mark);
  // The old log may be gone, or this replica may be on a history that has been abandoned. A load mends both.
  const route =
    known &&
    (await routeFrom(site, known, entry, goal).catch((error) => {
      if (!(error instanceof OnyxError) || hasCode(error, 'IO')) throw error;
    }));
  const [{ file, head: recorded }] = entry.logs;
  if (route && route.frames.end.commit >= recorded.commit) return { entry, head: route.frames.end, route };
  const { end } = await Stretch.walk({ site, entry }, recorded, goal);
  // A writer takes back at most the one frame whose sync has failed.
  if (!mark && known && end.commit < known.head.commit - 1) {
    throw heldBack(`${file} ends at commit ${end.commit}, but this replica has seen commit ${known.head.commit}.`);
  }
  return { entry, head: end };
}

/** Undefined if the collection has been dropped. It has every write that was acknowledged before this call. */
export async function locate(manifest: ManifestFollower, id: string, known?: Position): Promise<Located | undefined> {
  const { vault } = manifest;
  for (;;) {
    const [mark] = await Promise.all([manifest.markOf(id), manifest.follow()]);
    const entry = vault.roster.entry(id);
    if (!entry) return undefined;
    const [outcome] = await Promise.allSettled([walk(manifest, entry, mark, known)]);
    const located = outcome.status === 'fulfilled' ? outcome.value : undefined;
    if (known && located?.head.hash === known.head.hash && sameVersion(entry, known.entry)) return located;
    // The mark may be of a later snapshot than the entry, or its frames of later settings, and files may have gone.
    const [markNow] = await Promise.all([mark ?? manifest.markOf(id), manifest.follow()]);
    if (markNow !== mark || !sameVersion(entry, vault.roster.entry(id))) continue;
    if (outcome.status === 'rejected') throw outcome.reason;
    return located;
  }
}
