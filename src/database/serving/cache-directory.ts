import { join } from 'node:path';
import type { BlockAccess, Disk, DiskLock } from '../../disk/disk.js';
import { makeDirectories } from '../../disk/transfer.js';
import { hasCode } from '../../errors.js';
import { Mutex } from '../../locks.js';
import { bestEffort } from '../../promises.js';
import type { ManifestEntry } from '../../vault/manifest/manifest.js';
import { storedLayout } from '../schema/description.js';
import type { Version } from '../stored/version.js';

export const SEAL = 'seal';
export const CACHE_LOCK = 'lock';
/** A snapshot's name without its ending, and then the part: a store's name, `SEAL`, or a scratch file's. */
const CACHE_FILE = /^([0-9a-f]{16}-[0-9a-f]{16})\.([a-z-]+)$/;
const SCRATCH_PART = /(spill|spool)$/;

type Owner = Pick<Version, 'entry' | 'layout'>;

/** What a version's files in the cache are named after: the snapshot from which its trees were first made. */
export function stemOf({ entry, layout }: Owner): string {
  return layout.trees ?? entry.snapshots[0].file.replace(/\.snapshot$/, '');
}

/**
 * The directory of all that can be made again: trees, seals and scratch files. Each is named after a snapshot, so a
 * rewrite builds new trees beside those that still serve. It is not touched until it is needed, so what needs no
 * trees works when it is full or gone.
 */
export class CacheDirectory {
  readonly directory: string;
  readonly disk: Disk;
  private readonly entryOf: (id: string) => ManifestEntry | undefined;
  private readonly steps = new Mutex();
  private lock: DiskLock | undefined;
  private probed: BlockAccess | undefined;

  constructor(disk: Disk, directory: string, entryOf: (id: string) => ManifestEntry | undefined) {
    this.disk = disk;
    this.directory = directory;
    this.entryOf = entryOf;
  }

  pathOf(owner: Owner, part: string): string {
    return join(this.directory, `${stemOf(owner)}.${part}`);
  }

  /** Makes sure that the directory is there and is ours: a copy of the database could name the same one. */
  prepare(): Promise<void> {
    return this.steps.run(async () => {
      await makeDirectories(this.disk, this.directory);
      if (this.lock) return;
      this.lock = await this.disk.lock(join(this.directory, CACHE_LOCK));
      await bestEffort(this.removeStrays());
    });
  }

  /** Removes a version's trees and seal. */
  async discard(owner: Owner): Promise<void> {
    const parts = [SEAL, ...owner.layout.stores.map(({ name }) => name)];
    for (const part of parts) await bestEffort(this.disk.remove(this.pathOf(owner, part)));
  }

  /**
   * How a tree in this directory reaches the device. Where no file can be made there, as on a full disk, the answer for
   * the existing file `standIn` must do: asking must not fail what needs no trees.
   */
  async access(standIn: string | undefined): Promise<BlockAccess> {
    try {
      if (this.probed) return this.probed;
      await this.prepare();
      const path = join(this.directory, 'probe');
      this.probed = await this.steps.run(() =>
        this.accessOf(path, 'create').finally(() => bestEffort(this.disk.remove(path))),
      );
      return this.probed;
    } catch (error) {
      if (!hasCode(error, 'IO') || standIn === undefined) throw error;
      return this.accessOf(standIn, 'write');
    }
  }

  async close(): Promise<void> {
    await bestEffort(this.lock?.release());
  }

  private async accessOf(path: string, mode: 'create' | 'write'): Promise<BlockAccess> {
    const file = await this.disk.openBlocks(path, mode);
    await bestEffort(file.close());
    return file.access;
  }

  private async removeStrays(): Promise<void> {
    for (const name of await this.disk.list(this.directory)) {
      const [, stem, part] = CACHE_FILE.exec(name) ?? [];
      if (!stem) continue;
      const entry = this.entryOf(stem.split('-')[0]);
      const isWanted = entry && !SCRATCH_PART.test(part) && stem === stemOf({ entry, layout: storedLayout(entry) });
      if (!isWanted) await this.disk.remove(join(this.directory, name));
    }
  }
}
