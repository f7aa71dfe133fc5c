// Finds what an incremental backup can build on, and refuses a place where it would destroy something. It writes nothing.
import type { Secret } from '../../crypto/keys.js';
import { hasCode, OnyxError } from '../../errors.js';
import { emptyHead } from '../log/frame.js';
import { LogReader } from '../log/log-reader.js';
import { type FoundManifest, findManifest } from '../manifest/find-manifest.js';
import type { LogHead, Manifest, ManifestEntry } from '../manifest/manifest.js';
import { Roster } from '../manifest/roster.js';
import { frameSecretOf, type Site, withListedFile } from '../site.js';
import { LOCK_FILE, UNFINISHED_BACKUP } from '../storage.js';
import { sizeOf } from './unfinished.js';

export interface Earlier {
  found: FoundManifest;
  entries: ManifestEntry[];
  isUnfinished: boolean;
}

interface Sites {
  from: Site;
  to: Site;
}

function unfit({ storage }: Site, what: string): OnyxError {
  return new OnyxError('ALREADY_EXISTS', `${storage.location} ${what}. Back up into a new or empty place.`);
}

function ahead(to: Site): OnyxError {
  return unfit(to, 'holds writes that this database lacks, and a backup would destroy them');
}

/** Undefined if the place is empty, or holds only a first backup that did not finish. */
export async function findEarlier(to: Site, master: Secret): Promise<Earlier | undefined> {
  const names = await to.storage.list();
  const isUnfinished = names.includes(UNFINISHED_BACKUP);
  const found = await findManifest(to.storage, master.key).catch((error) => {
    throw hasCode(error, 'WRONG_KEY') ? unfit(to, 'holds a database under another key, as after a rotation') : error;
  });
  if (!found && (isUnfinished || names.every((name) => name === LOCK_FILE))) return undefined;
  if (!found) throw unfit(to, 'is not empty, and holds no backup');
  if (found.master.databaseId !== master.databaseId) throw unfit(to, 'holds another database');
  const roster = new Roster(to);
  await roster.follow(found.manifest, master);
  return { found, entries: roster.entries(), isUnfinished };
}

/** Whether the log of `entry` passes through this commit. */
async function passesThrough(site: Site, entry: ManifestEntry, point: LogHead): Promise<boolean> {
  const [{ file, head }] = entry.logs;
  if (point.bytes === 0) return true;
  if (point.bytes >= head.bytes) return point.hash === head.hash;
  return withListedFile(site, file, async (log) => {
    const reader = new LogReader({ ...log, secret: frameSecretOf(site, entry) }, point, head.bytes);
    const next = await reader.next().catch((error) => {
      if (!hasCode(error, 'CORRUPT')) throw error;
    });
    return next !== undefined;
  });
}

/** The last commit within `bytes` that changes anything. Opening a backup, to try it out, may add empty ones. */
function lastChangeIn(site: Site, entry: ManifestEntry, bytes: number): Promise<LogHead> {
  const [{ file, head }] = entry.logs;
  return withListedFile(site, file, async (log) => {
    let last = emptyHead(entry.snapshots[0]);
    const reader = new LogReader({ ...log, secret: frameSecretOf(site, entry) }, last, bytes);
    for (let body = await reader.next(); body; body = await reader.next()) if (body.some(Boolean)) last = reader.head;
    if (reader.head.bytes < head.bytes) throw reader.damaged();
    return last;
  });
}

/** The backup's entry, with its log ending at a commit that the database's has too. */
async function commonEntry(
  { from, to }: Sites,
  { held, live }: { held: ManifestEntry; live: ManifestEntry },
  isUnfinished: boolean,
): Promise<ManifestEntry> {
  const [[snapshot], [log]] = [held.snapshots, held.logs];
  const logBytes = (await sizeOf(to.storage, log.file)) ?? -1;
  if ((await sizeOf(to.storage, snapshot.file)) !== snapshot.bytes || logBytes < log.head.bytes) {
    const message = `The backup in ${to.storage.location} has lost part of ${held.id}. Back up into a new or empty place.`;
    throw new OnyxError('CORRUPT', message);
  }
  const bytes = isUnfinished ? log.head.bytes : logBytes;
  if (bytes === log.head.bytes && (await passesThrough(from, live, log.head))) return held;
  const head = await lastChangeIn(to, held, bytes);
  if (await passesThrough(from, live, head)) return { ...held, logs: [{ ...log, head }] };
  // Damage to the database's own log looks the same from there, and this reports it as what it is.
  await lastChangeIn(from, live, live.logs[0].head.bytes);
  throw ahead(to);
}

/** The earlier backup's entries, in order. One that had to be changed is a new object, with the same records. */
export async function commonEntries(sites: Sites, manifest: Manifest, earlier: Earlier): Promise<ManifestEntry[]> {
  const liveById = new Map(manifest.collections.map((entry) => [entry.id, entry]));
  const entries: ManifestEntry[] = [];
  for (const held of earlier.entries) {
    const live = liveById.get(held.id);
    if (live?.logs[0].file === held.logs[0].file) {
      entries.push(await commonEntry(sites, { held, live }, earlier.isUnfinished));
      continue;
    }
    // Since the backup, the database has dropped this collection or given it a new snapshot. Or else the backup has.
    // A snapshot that was made while writes went on has the number 0, and only its log says how late it is.
    const heldCommit = held.snapshots[0].commit || held.logs[0].head.commit;
    const isLater = live ? heldCommit > live.logs[0].head.commit : earlier.found.manifest.commit > manifest.commit;
    if (isLater) throw ahead(sites.to);
    entries.push(held);
  }
  return entries;
}
