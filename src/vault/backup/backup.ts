// A backup is a vault like any other, as of one moment. Its manifest comes last, so half a backup never opens.
//
// An incremental one goes over an earlier backup of the same database. It adds the snapshots that are new and the frames
// that follow, switches the manifest, and only then removes what is outdated. Until the switch, `UNFINISHED_BACKUP` says
// that the added frames do not count, so an interruption leaves exactly the earlier backup.

import type { Secret } from '../../crypto/keys.js';
import { OnyxError } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import { filesOf, type Manifest, type ManifestEntry } from '../manifest/manifest.js';
import { sealManifest } from '../manifest/manifest-file.js';
import { manifestOfCopy } from '../manifest/roster.js';
import { isDataFile, removeSheet, sheetFiles } from '../manifest/sheet.js';
import { withWholeLogs } from '../replica/log-ends.js';
import type { ManifestFollower } from '../replica/manifest-follower.js';
import type { Site } from '../site.js';
import { removeFiles } from '../snapshot.js';
import { LOCK_FILE, type VaultStorage } from '../storage.js';
import type { Vault } from '../vault.js';
import { type BackupReport, copyCollections } from './copy.js';
import { commonEntries, findEarlier } from './earlier.js';
import { cutToHeads, markFinished, markUnfinished } from './unfinished.js';

/** What is backed up, and where to. */
interface Job {
  from: Site;
  to: Site;
  manifest: Manifest;
  master: Secret;
  report: BackupReport;
}

/** `listing` is from `manifestOfCopy`. */
async function commit({ to, master }: Job, listing: Manifest): Promise<void> {
  const { storage } = to;
  const file = sealManifest(listing, master, to.random);
  await storage.settle();
  await storage.establish();
  await storage.reserveManifest(file.length);
  await storage.writeManifest(file);
}

async function withLock(
  storage: VaultStorage,
  check: () => Promise<unknown>,
  work: () => Promise<void>,
): Promise<void> {
  await storage.make();
  // Locking a bucket fences its writer, so a place that is no backup has to be refused before that.
  await check();
  const lock = await storage.lock();
  try {
    await work();
  } finally {
    await bestEffort(lock.release());
  }
}

async function requireEmpty(storage: VaultStorage): Promise<void> {
  if ((await storage.list()).every((name) => name === LOCK_FILE)) return;
  const remedy = 'Back up into a new or empty place. To add to an earlier backup, use incremental (--incremental).';
  throw new OnyxError('ALREADY_EXISTS', `${storage.location} is not empty. ${remedy}`);
}

async function makeWhole(job: Job): Promise<void> {
  const { from, to, manifest, master, report } = job;
  await requireEmpty(to.storage);
  let listing = manifest;
  try {
    await copyCollections({ from, to, report }, manifest.collections, new Map());
    listing = await manifestOfCopy(to, master, manifest);
    await commit(job, listing);
  } catch (error) {
    await to.storage.removeManifest();
    for (const entry of manifest.collections) await removeFiles(to, entry);
    for (const sheet of listing.sheets ?? []) await removeSheet(to, sheet);
    throw error;
  }
}

async function removeAllBut({ storage }: Site, entries: ManifestEntry[], listing: Manifest | undefined): Promise<void> {
  const wanted = new Set([...entries.flatMap(filesOf), ...(listing?.sheets ?? []).flatMap(sheetFiles)]);
  for (const name of await storage.list()) if (isDataFile(name) && !wanted.has(name)) await storage.remove(name);
}

/** Leaves the earlier backup with nothing but frames that the database has too, and marks it as being added to. */
async function prepare(job: Job): Promise<{ entries: ManifestEntry[]; listing?: Manifest }> {
  const { from, to, manifest, master } = job;
  const earlier = await findEarlier(to, master);
  const entries = earlier ? await commonEntries({ from, to }, manifest, earlier) : [];
  let listing = earlier?.found.manifest;
  if (earlier) await to.storage.settleManifest(earlier.found.file, earlier.found.stale);
  // An earlier release knows nothing of the mark, and would misread the frames that are to come. So it has to refuse.
  if (listing && listing.version < manifest.version) {
    listing = { ...listing, version: manifest.version };
    await commit(job, listing);
  }
  await markUnfinished(to.storage);
  if (listing && entries.some((entry, position) => entry !== earlier?.entries[position])) {
    listing = await manifestOfCopy(to, master, {
      version: listing.version,
      commit: listing.commit,
      collections: entries,
    });
    await commit(job, listing);
  }
  await cutToHeads(to.storage, entries);
  await removeAllBut(to, entries, listing);
  return { entries, listing };
}

async function addToEarlier(job: Job): Promise<void> {
  const { from, to, manifest, master, report } = job;
  const earlier = await prepare(job);
  const held = new Map(earlier.entries.map(({ logs: [{ file, head }] }) => [file, head]));
  let listing: Manifest;
  try {
    await copyCollections({ from, to, report }, manifest.collections, held);
    listing = await manifestOfCopy(to, master, manifest);
  } catch (error) {
    // The mark stays, since frames have been added, and one whose request failed may yet arrive.
    await bestEffort(removeAllBut(to, earlier.entries, earlier.listing));
    throw error;
  }
  await commit(job, listing);
  await markFinished(to.storage);
  await bestEffort(removeAllBut(to, manifest.collections, listing));
}

/** Copies the vault while commits go on. A replica's comes with its `follower`. */
export async function backUp(
  { vault, follower }: { vault: Vault; follower?: ManifestFollower },
  storage: VaultStorage,
  incremental: boolean,
  report: BackupReport,
): Promise<void> {
  const [from, to] = [vault.site, { ...vault.site, storage }];
  if (storage.location === from.storage.location) {
    throw new OnyxError('ALREADY_EXISTS', `${storage.location} is the database itself. Back up into another place.`);
  }
  const copy = (manifest: Manifest, master: Secret): Promise<void> => {
    const job = { from, to, manifest, master, report };
    if (!incremental)
      return withLock(
        storage,
        () => requireEmpty(storage),
        () => makeWhole(job),
      );
    const check = async (): Promise<void> => {
      const earlier = await findEarlier(to, master);
      // Only a bucket can have a writer that the lock would not refuse.
      if (earlier && !storage.local) await commonEntries({ from, to }, manifest, earlier);
    };
    return withLock(storage, check, () => addToEarlier(job));
  };
  if (follower && vault.isFollowing) await withWholeLogs(follower, (manifest) => copy(manifest, vault.masterSecret));
  else await vault.atOneMoment(copy);
}
