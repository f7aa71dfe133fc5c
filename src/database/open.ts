import type { Clock } from '../clock/clock.js';
import type { Time } from '../clock/time.js';
import { Random } from '../crypto/random.js';
import type { Disk } from '../disk/disk.js';
import { nodeDisk } from '../disk/node-disk.js';
import { PacedDisk } from '../disk/paced-disk.js';
import { tracedDisk } from '../disk/traced-disk.js';
import { assert, hasCode } from '../errors.js';
import { nativeAddon } from '../kernels/addon.js';
import { bestEffort } from '../promises.js';
import type { Anchor } from '../vault/anchor.js';
import type { Custody } from '../vault/custody.js';
import { openVault } from '../vault/open-vault.js';
import type { Vault } from '../vault/vault.js';
import { optionsOf, pathOf } from './api/arguments.js';
import type { Database, OpenOptions } from './api/handles.js';
import { IgnoredArguments } from './api/ignored-arguments.js';
import { custodyOf } from './custody.js';
import { OpenDatabase } from './database.js';
import { checkOpenOptions, OPTION_KEYS } from './open-options.js';
import { openReplica, type ReplicaInternals } from './open-replica.js';
import type { Parameters } from './planning/capacity.js';
import { Standby, type StandbyParts } from './replica/standby.js';
import { storedLayout } from './schema/description.js';
import { cachePlace } from './serving/cache-place.js';
import { s3OptionsOf, storageAt } from './storage.js';
import { clockFor } from './timing/options.js';
import { pacedDatabase } from './timing/paced-handles.js';

/** What tests and benchmarks replace. The public API cannot reach it. */
export interface Internals extends ReplicaInternals {
  disk?: Disk;
  random?: Random;
  time?: Time;
  parameters?: Partial<Parameters>;
}

/** The caller accepts a rollback once, so it must reach the collections that are not used this time too. */
async function acceptInEveryLog(vault: Vault): Promise<void> {
  for (const { id } of vault.entries()) {
    await vault.checkLog(id).catch((error) => {
      if (!hasCode(error, 'CORRUPT')) throw error;
    });
  }
}

export async function openWith(path: string, options: OpenOptions, internals: Internals): Promise<Database> {
  const location = pathOf(path, "The database's directory");
  const clock = clockFor(optionsOf(options, OPTION_KEYS, "open's options"), internals.time);
  if (!clock) return openAt(location, options, internals);
  return pacedDatabase(await clock.call(() => openAt(location, options, internals, clock)), clock);
}

async function openAt(location: string, options: OpenOptions, internals: Internals, clock?: Clock): Promise<Database> {
  const checked = checkOpenOptions(options, internals.parameters, clock);
  const { key, create, readOnly, acceptRollback, cacheRoot, onIo, shared } = checked;
  // A missing addon is reported here, before anything is touched.
  nativeAddon();
  const { disk: plainDisk = nodeDisk, random = new Random() } = internals;
  const seenDisk = onIo ? tracedDisk(plainDisk, onIo) : plainDisk;
  const disk = clock ? new PacedDisk(seenDisk, clock) : seenDisk;
  const access = { disk, s3: s3OptionsOf(options.s3), onIo, clock };
  const storage = await storageAt(location, access);
  const custody = custodyOf(storage.location, options, shared.notify, clock);
  const rules = { create, checkEntry: storedLayout, mostInManifest: shared.resources.parameters.mostInManifest };
  const database = {
    ...shared,
    disk,
    storageAt: (other: string, s3 = access.s3) => storageAt(other, { ...access, s3 }),
  };
  if (readOnly) {
    // The anchor in memory knows only of this process's own writes.
    const vault = { storage, key, random, ...rules, anchor: options.anchor && custody.anchor, notify: shared.notify };
    const custodyWith = (anchor: Anchor): Custody => custodyOf(storage.location, { key, anchor }, shared.notify, clock);
    return openReplica({ vault, database, cacheRoot, custodyWith }, internals);
  }
  const { vault, unlock } = await openVault({ storage, key, random, custody, ...rules });
  try {
    if (acceptRollback) await acceptInEveryLog(vault);
    const cacheDirectory = await cachePlace(vault.site, disk, cacheRoot);
    return new OpenDatabase({ ...database, cacheDirectory, vault, unlock });
  } catch (error) {
    await bestEffort(unlock());
    throw error;
  }
}

/** A replica that can be made the writer. */
export async function openStandby(path: string, options: OpenOptions, internals: Internals = {}): Promise<Standby> {
  const found: StandbyParts[] = [];
  const onStandby = (parts: StandbyParts): void => void found.push(parts);
  const database = await openWith(path, { ...options, create: false, readOnly: true }, { ...internals, onStandby });
  assert(found[0], 'a read-only open makes a replica');
  return new Standby(database, found[0]);
}

/** Opens the database in a directory or at `s3://bucket/prefix`, and creates it if it is new. Collections are read only when they are used. */
export function open(directory: string, options: OpenOptions): Promise<Database>;
export function open(directory: string, options: OpenOptions, ...extra: unknown[]): Promise<Database> {
  new IgnoredArguments().warn('open', extra);
  return openWith(directory, options, {});
}
