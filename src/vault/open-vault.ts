import { sha256 } from '../crypto/keys.js';
import type { Random } from '../crypto/random.js';
import { OnyxError } from '../errors.js';
import { bestEffort, unlessMissing } from '../promises.js';
import { AnchorMark, type CommitId, rolledBack } from './anchor.js';
import { undoUnfinishedBackup } from './backup/unfinished.js';
import type { Custody } from './custody.js';
import { type FoundManifest, findManifest } from './manifest/find-manifest.js';
import { FORMAT_VERSION, filesOf, type ManifestEntry } from './manifest/manifest.js';
import { manifestHash } from './manifest/manifest-file.js';
import { MOST_IN_MANIFEST, Roster } from './manifest/roster.js';
import { isDataFile, sheetFiles } from './manifest/sheet.js';
import { LOCK_FILE, UNFINISHED_BACKUP, type VaultStorage } from './storage.js';
import { Vault } from './vault.js';

const DATABASE_ID_BYTES = 16;

export interface VaultOptions {
  storage: VaultStorage;
  key: Uint8Array;
  random: Random;
  custody: Custody;
  create: boolean;
  /** Refuses an entry of the manifest that the layer above cannot use, before anything is written. */
  checkEntry: (entry: ManifestEntry) => unknown;
  mostInManifest?: number;
}

function noDatabase({ location }: VaultStorage): OnyxError {
  return new OnyxError(
    'NOT_FOUND',
    `There is no database in ${location}. Check the path, or import into it to make one.`,
  );
}

async function holdsVaultFiles(storage: VaultStorage, names: string[]): Promise<boolean> {
  const copies = await storage.manifestCopies();
  return names.some((name) => isDataFile(name) || copies.includes(name));
}

function noManifest({ location }: VaultStorage): OnyxError {
  return new OnyxError('CORRUPT', `${location} holds a database's files but no manifest. Restore a backup.`);
}

/** The error for a place where no manifest was found. */
export async function whyNoManifest(storage: VaultStorage): Promise<OnyxError> {
  const names = (await unlessMissing(storage.list())) ?? [];
  return (await holdsVaultFiles(storage, names)) ? noManifest(storage) : noDatabase(storage);
}

/** What the anchor holds for a path: which database lives there. */
function tenantOf(databaseId: string): CommitId {
  return { commit: 0, hash: sha256(databaseId).toString('hex') };
}

/**
 * The oldest state of a database is an empty directory, which has no id to look up. So the anchor also remembers the
 * path, and neither a wiped directory nor another database put in its place passes for the real one.
 */
export async function checkPlace(
  { custody, storage }: Pick<VaultOptions, 'custody' | 'storage'>,
  databaseId: string,
): Promise<AnchorMark> {
  const place = await AnchorMark.read(custody.anchor, `place/${sha256(storage.location).toString('hex', 0, 16)}`);
  if (place.standingOf(tenantOf(databaseId)) === 'behind' && !custody.acceptRollback) {
    throw rolledBack(
      `The anchor knows a database at ${storage.location}, which has been removed or replaced by another.`,
    );
  }
  return place;
}

async function createVault(options: VaultOptions, databaseId: string): Promise<Vault> {
  const { storage, key, random, custody, mostInManifest = MOST_IN_MANIFEST } = options;
  const mark = await AnchorMark.read(custody.anchor, `${databaseId}/manifest`);
  const site = { storage, databaseId, random };
  const empty = { version: FORMAT_VERSION, commit: 0, roster: new Roster(site) };
  const vault = new Vault(site, custody, { ...empty, key, mark, mostInManifest });
  await storage.establish();
  await vault.commit({});
  return vault;
}

async function resumeVault(options: VaultOptions, found: FoundManifest): Promise<Vault> {
  const { storage, key, random, custody, mostInManifest = MOST_IN_MANIFEST } = options;
  const { databaseId } = found.master;
  const mark = await AnchorMark.read(custody.anchor, `${databaseId}/manifest`);
  const commit = { commit: found.manifest.commit, hash: manifestHash(found.file) };
  const standing = mark.standingOf(commit);
  if (standing === 'behind' && !custody.acceptRollback) {
    throw mark.refusalOf(storage.location, commit);
  }
  const site = { storage, databaseId, random };
  const roster = new Roster(site);
  await roster.follow(found.manifest, found.master);
  await storage.settleManifest(found.file, found.stale);
  if (found.stale)
    custody.notify({ code: 'MANIFEST_REPAIRED', message: `Rewrote ${found.stale} from ${found.source}.` });
  const vault = new Vault(site, custody, { ...found.manifest, roster, key, mark, mostInManifest });
  if (standing === 'behind') {
    await vault.commit({ number: mark.commitAfterRollback });
    custody.notify({
      code: 'ROLLBACK_ACCEPTED',
      message: 'Accepted an older manifest. The newer history is now refused.',
    });
  } else if (standing !== 'same') {
    await mark.moveTo(commit);
  }
  if (standing === 'first') {
    custody.notify({
      code: 'NEW_ANCHOR',
      message: 'The anchor had not seen this database, and takes it as it is now.',
    });
  }
  return vault;
}

async function mendRoster(vault: Vault, { notify }: Custody): Promise<void> {
  if (!vault.roster.isDamaged) return;
  await vault.commit({});
  if (vault.roster.isDamaged) return;
  notify({ code: 'MANIFEST_REPAIRED', message: 'Rewrote the roster, since a copy of a sheet was damaged.' });
}

/** Removes what an interrupted commit left. If a listed file is missing, the strays may be the data, so they stay. */
async function removeStrays(vault: Vault, names: string[]): Promise<void> {
  const listed = new Set([...vault.entries().flatMap(filesOf), ...vault.roster.sheets.flatMap(sheetFiles)]);
  const strays = names.filter((name) => !listed.delete(name) && isDataFile(name));
  if (listed.size > 0) return;
  for (const name of strays) await bestEffort(vault.site.storage.remove(name));
}

/** `names` is from before the lock, since many are slow to list. That can only make `removeStrays` leave some. */
async function openLocked(options: VaultOptions, names: string[]): Promise<Vault> {
  const { storage, key, random } = options;
  const found = await findManifest(storage, key);
  if (found) found.manifest.collections.forEach(options.checkEntry);
  else if (await holdsVaultFiles(storage, await storage.list())) throw noManifest(storage);
  const databaseId = found?.master.databaseId ?? random.bytes(DATABASE_ID_BYTES).toString('hex');
  const place = await checkPlace(options, databaseId);
  const vault = found ? await resumeVault(options, found) : await createVault(options, databaseId);
  if (place.standingOf(tenantOf(databaseId)) !== 'same') await place.moveTo(tenantOf(databaseId));
  if (names.includes(UNFINISHED_BACKUP)) await undoUnfinishedBackup(storage, vault.entries());
  await removeStrays(vault, names);
  await mendRoster(vault, options.custody);
  return vault;
}

/** Locks the storage, and opens or creates the vault in it. The caller releases the lock. */
export async function openVault(options: VaultOptions): Promise<{ vault: Vault; unlock: () => Promise<void> }> {
  const { storage, create, custody } = options;
  if (create) await storage.make();
  const names = (await unlessMissing(storage.list())) ?? [];
  if (!create && !(await holdsVaultFiles(storage, names))) throw noDatabase(storage);
  // A vault that is refused, as one of a later version is, does not even gain a lock file.
  if (!names.includes(LOCK_FILE) || custody.anchor.checkMayWrite) {
    const found = await findManifest(storage, options.key);
    found?.manifest.collections.forEach(options.checkEntry);
    if (found) await custody.anchor.checkMayWrite?.(found.master.databaseId);
  }
  const lock = await storage.lock();
  try {
    return { vault: await openLocked(options, names), unlock: () => lock.release() };
  } catch (error) {
    await bestEffort(lock.release());
    throw error;
  }
}
