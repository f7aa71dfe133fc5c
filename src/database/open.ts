import { totalmem } from 'node:os';
import { resolve } from 'node:path';
import type { Clock } from '../clock/clock.js';
import type { Time } from '../clock/time.js';
import { Random } from '../crypto/random.js';
import type { Disk } from '../disk/disk.js';
import { nodeDisk } from '../disk/node-disk.js';
import { PacedDisk } from '../disk/paced-disk.js';
import { tracedDisk } from '../disk/traced-disk.js';
import { bestEffort } from '../promises.js';
import { assert, hasCode } from '../errors.js';
import { nativeAddon } from '../kernels/addon.js';
import { type Anchor, memoryAnchor } from '../vault/anchor.js';
import { type Custody, WriteBrake } from '../vault/custody.js';
import { openVault } from '../vault/open-vault.js';
import type { Vault } from '../vault/vault.js';
import { flag, invalid, masterKeyOf, observerOf, optionsOf, pathOf, wholeNumber } from './api/arguments.js';
import type { Database, OpenOptions } from './api/handles.js';
import { IgnoredArguments } from './api/ignored-arguments.js';
import { reportTo } from './api/progress.js';
import type { Notice } from './api/types.js';
import { OpenDatabase } from './database.js';
import { DEFAULT_PARAMETERS, type Parameters } from './planning/capacity.js';
import { checkReadOnly, openReplica, type ReplicaInternals } from './open-replica.js';
import { Standby, type StandbyParts } from './replica/standby.js';
import { storedLayout } from './schema/description.js';
import { cachePlace, s3OptionsOf, storageAt } from './storage.js';
import { clockFor, pacedAnchor } from './timing/options.js';
import { pacedDatabase } from './timing/paced-handles.js';

const OPTION_KEYS = [
  'key',
  'create',
  'readOnly',
  'cacheDir',
  's3',
  'anchor',
  'acceptRollback',
  'trustCache',
  'memory',
  'workMemory',
  'timing',
  'tickMicroseconds',
  'onProgress',
  'onNotice',
  'onIo',
] as const;

/** What tests and benchmarks replace. The public API cannot reach it. */
export interface Internals extends ReplicaInternals {
  disk?: Disk;
  random?: Random;
  time?: Time;
  parameters?: Partial<Parameters>;
}

/** By path, so that a copy of a database, which has the same id, is not held against the original. */
const defaultAnchors = new Map<string, Anchor>();

/**
 * With no anchor of the caller's, one in memory vouches for the seals of this process. It cannot know of a rollback in
 * general, so it never refuses one, and has nothing to say about it.
 */
function custodyOf(directory: string, options: OpenOptions, notify: (notice: Notice) => void, clock?: Clock): Custody {
  const { anchor } = options;
  const brake = new WriteBrake();
  if (anchor === undefined) {
    const own = defaultAnchors.get(directory) ?? memoryAnchor();
    defaultAnchors.set(directory, own);
    const notifyOfFiles = (notice: Notice): void => {
      if (notice.code !== 'NEW_ANCHOR' && notice.code !== 'ROLLBACK_ACCEPTED') notify(notice);
    };
    return { anchor: own, acceptRollback: true, notify: notifyOfFiles, brake };
  }
  if (typeof anchor?.read !== 'function' || typeof anchor.compareAndSwap !== 'function') {
    throw invalid('anchor must have read and compareAndSwap methods, as fileAnchor(path) does.');
  }
  return {
    anchor: clock ? pacedAnchor(anchor, clock) : anchor,
    acceptRollback: options.acceptRollback === true,
    notify,
    brake,
  };
}

/** In a container the machine's memory is not ours to use. */
function shareOfMemory(share: number): number {
  return Math.floor(share * Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY));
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
  const key = masterKeyOf(options.key);
  const create = flag(options.create, 'create', true);
  const readOnly = flag(options.readOnly, 'readOnly', false);
  if (readOnly) checkReadOnly(options);
  const acceptRollback = flag(options.acceptRollback, 'acceptRollback', false);
  const cacheRoot = options.cacheDir === undefined ? undefined : resolve(pathOf(options.cacheDir, 'cacheDir'));
  const onIo = observerOf(options.onIo, 'onIo');
  const shared = {
    resources: {
      parameters: { ...DEFAULT_PARAMETERS, ...internals.parameters },
      workBytes: wholeNumber(options.workMemory ?? shareOfMemory(1 / 2), 'workMemory (in bytes)'),
      clock,
    },
    memoryBytes: wholeNumber(options.memory ?? shareOfMemory(3 / 4), 'memory (in bytes)'),
    trustCache: flag(options.trustCache, 'trustCache', false),
    report: reportTo(observerOf(options.onProgress, 'onProgress')),
    notify: observerOf(options.onNotice, 'onNotice') ?? ((): void => undefined),
  };
  // A missing addon is reported here, before anything is touched.
  nativeAddon();
  const { disk: plainDisk = nodeDisk, random = new Random() } = internals;
  const seenDisk = onIo ? tracedDisk(plainDisk, onIo) : plainDisk;
  const disk = clock ? new PacedDisk(seenDisk, clock) : seenDisk;
  const access = { disk, s3: s3OptionsOf(options.s3), onIo, clock };
  const storage = await storageAt(location, access);
  const custody = custodyOf(storage.location, options, shared.notify, clock);
  const rules = { create, checkEntry: storedLayout, mostInManifest: shared.resources.parameters.mostInManifest };
  const database = { ...shared, disk, storageAt: (other: string, s3 = access.s3) => storageAt(other, { ...access, s3 }) };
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
