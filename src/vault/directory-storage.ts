import { dirname, join } from 'node:path';
import type { Disk, DiskFile, DiskLock } from '../disk/disk.js';
import { makeDirectories, replaceFile, withFile, writeFully } from '../disk/transfer.js';
import { bestEffort, inBackground, unlessMissing } from '../promises.js';
import type { WriteBrake } from './custody.js';
import { MANIFEST_HEADER_BYTES } from './manifest/manifest-file.js';
import { LOCK_FILE, type StoredFile, type VaultStorage } from './storage.js';

/**
 * The manifest holds the only collection keys, so there are two copies. They are rewritten in place, one after the
 * other: one is always whole, and a switch that does not grow the manifest works on a full disk.
 */
const SYNC_STEP_BYTES = 16 * 2 ** 20;
const MANIFEST_COPIES = ['manifest-a', 'manifest-b'] as const;

async function truncateDurably(file: DiskFile, bytes: number): Promise<void> {
  await file.truncate(bytes);
  await file.sync();
}

/**
 * After a failed sync the kernel may go on serving bytes that never reached the disk. The next open would take this copy
 * for whole and overwrite its twin first, so it is made to look as damaged as it may be.
 */
async function syncOrSpoil(file: DiskFile): Promise<void> {
  try {
    await file.sync();
  } catch (error) {
    await bestEffort(writeFully(file, Buffer.alloc(MANIFEST_HEADER_BYTES), 0));
    throw error;
  }
}

/** A vault in a directory. No file stays open between calls, but those that `open` hands out. */
export class DirectoryStorage implements VaultStorage {
  constructor(
    private readonly disk: Disk,
    readonly location: string,
  ) {}

  get local(): VaultStorage['local'] {
    return { directory: this.location, manifestPath: this.pathOf(MANIFEST_COPIES[0]) };
  }

  pathOf(name: string): string {
    return join(this.location, name);
  }

  make(): Promise<void> {
    return makeDirectories(this.disk, this.location);
  }

  /** An earlier try may have made any directory on the way here, and died before its sync. */
  async establish(): Promise<void> {
    for (let child = this.location; dirname(child) !== child; child = dirname(child)) {
      // Those that we may not read are not of our making.
      await bestEffort(this.disk.syncDirectory(dirname(child)));
    }
  }

  lock(): Promise<DiskLock> {
    return this.disk.lock(this.pathOf(LOCK_FILE));
  }

  list(): Promise<string[]> {
    return this.disk.list(this.location);
  }

  open(name: string): Promise<StoredFile> {
    return this.disk.open(this.pathOf(name), 'read');
  }

  remove(name: string): Promise<void> {
    return this.disk.remove(this.pathOf(name));
  }

  /** It syncs as it goes. One sync of gigabytes at the end would hold up those of every log for seconds. */
  create(name: string, fill: (file: Pick<DiskFile, 'write'>) => Promise<void>): Promise<void> {
    return withFile(this.disk, this.pathOf(name), 'create', async (file) => {
      let syncedBytes = 0;
      let syncing: Promise<void> | undefined;
      const write: DiskFile['write'] = async (bytes, offset) => {
        if (offset >= syncedBytes + SYNC_STEP_BYTES) {
          await syncing;
          syncing = inBackground(file.sync());
          syncedBytes = offset;
        }
        return file.write(bytes, offset);
      };
      await fill({ write });
      await syncing;
      await file.sync();
    });
  }

  settle(): Promise<void> {
    return this.disk.syncDirectory(this.location);
  }

  append(name: string, offset: number, frame: Uint8Array, brake: WriteBrake): Promise<void> {
    return withFile(this.disk, this.pathOf(name), 'write', async (file) => {
      try {
        await writeFully(file, frame, offset);
        await brake.guard(() => file.sync());
      } catch (error) {
        // With the frame gone, a full disk needs no reopening, and a later open cannot take it for a durable one.
        await bestEffort(brake.guard(() => truncateDurably(file, offset)));
        throw error;
      }
    });
  }

  cut(name: string, bytes: number, brake: WriteBrake): Promise<void> {
    return withFile(this.disk, this.pathOf(name), 'write', (file) => brake.guard(() => truncateDurably(file, bytes)));
  }

  async manifestCopies(): Promise<readonly string[]> {
    return MANIFEST_COPIES;
  }

  /**
   * Grows both copies before either is overwritten; readers ignore what follows a manifest. A full disk thus refuses a
   * switch before it begins, and never leaves a copy that only more room could repair.
   */
  async reserveManifest(bytes: number): Promise<void> {
    for (const name of MANIFEST_COPIES) {
      await unlessMissing(
        withFile(this.disk, this.pathOf(name), 'write', async (file) => {
          const size = await file.size();
          if (size < bytes) await writeFully(file, Buffer.alloc(bytes - size), size);
        }),
      );
    }
  }

  async writeManifest(manifest: Uint8Array): Promise<void> {
    for (const name of MANIFEST_COPIES) await this.writeCopy(name, manifest);
  }

  /** A killed process may have left either copy unsynced. Nothing may build on one, or overwrite its twin, before it is safe. */
  async settleManifest(manifest: Uint8Array, stale: string | undefined): Promise<void> {
    for (const name of MANIFEST_COPIES) {
      if (name !== stale) await withFile(this.disk, this.pathOf(name), 'read', (file) => file.sync());
    }
    await this.settle();
    if (stale) await this.writeCopy(stale, manifest);
  }

  async removeManifest(): Promise<void> {
    for (const name of MANIFEST_COPIES.flatMap((copy) => [copy, `${copy}.new`])) await bestEffort(this.remove(name));
  }

  private async writeCopy(name: string, manifest: Uint8Array): Promise<void> {
    const overwritten = await unlessMissing(
      withFile(this.disk, this.pathOf(name), 'write', async (file) => {
        await writeFully(file, manifest, 0);
        await file.truncate(manifest.length);
        await syncOrSpoil(file);
        return true;
      }),
    );
    if (!overwritten) await replaceFile(this.disk, this.pathOf(name), manifest);
  }
}
