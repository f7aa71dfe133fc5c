import type { DiskFile } from '../disk/disk.js';
import type { WriteBrake } from './custody.js';

export type StoredFile = Pick<DiskFile, 'read' | 'size' | 'close'>;

/**
 * Where a vault's files lie: all that the vault knows of storage. It holds three kinds of file. A snapshot is written
 * once, a log grows by whole frames, and the manifest is replaced as a whole. The storage is the host's, so nothing that
 * it returns is trusted. Every failure is an `OnyxError`: `NOT_FOUND` for what is missing, `LOCKED`, and else `IO`. One that
 * does not go through a `Disk` reports its requests to `onIo` itself.
 */
export interface VaultStorage {
  /** For messages, and for the anchor to remember which database lives here. */
  readonly location: string;
  /** Set if the vault lies on a local disk. The cache then goes into it, unless the caller names another place. */
  readonly local?: { directory: string; manifestPath: string };
  /** A file's name in messages. */
  pathOf(name: string): string;

  /** Makes the place, if it is not there. */
  make(): Promise<void>;
  /** Makes the place itself durable, before a first manifest goes into it. */
  establish(): Promise<void>;
  /**
   * Makes this the only writer, until it is released or the process ends. It may leave a file named `LOCK_FILE`. A
   * directory refuses a second writer. A bucket lets it in and fences the first, whose commits are `LOCKED` from then on.
   */
  lock(): Promise<{ release(): Promise<void> }>;
  /** Fails as `LOCKED` if this writer has been fenced. */
  confirmLock?(): Promise<void>;
  list(): Promise<string[]>;
  /** Opens a file for reading. It stays readable after it has been removed: to other processes, perhaps only for a while. */
  open(name: string): Promise<StoredFile>;
  /** A file that is already gone is no error. */
  remove(name: string): Promise<void>;

  /** Writes a new file from its start to its end. It is durable once `settle` has followed. A large one states its `bytes`. */
  create(name: string, fill: (file: Pick<DiskFile, 'write'>) => Promise<void>, bytes?: number): Promise<void>;
  settle(): Promise<void>;

  /** Durably adds whole frames to a log that ends at `offset`. Any step whose failure leaves that in doubt runs under `brake`. */
  append(name: string, offset: number, frame: Uint8Array, brake: WriteBrake): Promise<void>;
  /** Durably ends a log after `bytes`. */
  cut(name: string, bytes: number, brake: WriteBrake): Promise<void>;

  /** The files that may hold the current manifest. */
  manifestCopies(): Promise<readonly string[]>;
  /** Fails, changing nothing, if there is no room for a manifest of this size. */
  reserveManifest(bytes: number): Promise<void>;
  /** Durably replaces the manifest. After a crash at any point, some copy is the old one or the new one. */
  writeManifest(manifest: Uint8Array): Promise<void>;
  /** Makes the manifest that an open has found durable, and mends the `stale` copy from it. */
  settleManifest(manifest: Uint8Array, stale: string | undefined): Promise<void>;
  /** Undoes the first `writeManifest` of a backup that failed. It never fails. */
  removeManifest(): Promise<void>;
}

export const LOCK_FILE = 'lock';
/** An empty file. While it is there, whatever a log holds beyond the manifest's head is part of a backup that did not finish. */
export const UNFINISHED_BACKUP = 'unfinished-backup';
