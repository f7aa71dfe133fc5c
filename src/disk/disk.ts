/**
 * The one door to storage. Tracing, injected faults and slower devices wrap this interface, so production code runs
 * unchanged under them. Every failure is an `OnyxError`: `NOT_FOUND` for a missing path, `LOCKED`, and else `IO`.
 */
export interface Disk {
  open(path: string, mode: OpenMode): Promise<DiskFile>;
  /** Opens a tree or a spill, for batches of aligned requests that bypass the page cache where they can. */
  openBlocks(path: string, mode: Exclude<OpenMode, 'read'>): Promise<BlockFile>;
  /** The names in a directory. */
  list(directory: string): Promise<string[]>;
  /** Makes one directory, in a parent that exists. Returns false if it was there already. */
  makeDirectory(directory: string): Promise<boolean>;
  syncDirectory(directory: string): Promise<void>;
  rename(from: string, to: string): Promise<void>;
  /** Removes a file, or an empty directory. One that is already gone is no error. */
  remove(path: string): Promise<void>;
  /** Takes the operating system's lock on a file, which it creates if need be. The lock ends with the process. */
  lock(path: string): Promise<DiskLock>;
}

/** `write` opens an existing file to read and write; `create` makes an empty one, in place of any that is there. */
export type OpenMode = 'read' | 'write' | 'create';

/** A file of the vault, or a seal. A request may move fewer bytes than asked: see `transfer.ts`. */
export interface DiskFile {
  read(into: Uint8Array, offset: number): Promise<number>;
  write(bytes: Uint8Array, offset: number): Promise<number>;
  size(): Promise<number>;
  truncate(length: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

/** Request `i` moves `lengths[i]` bytes between `fileOffsets[i]` and `buffer` at `bufferOffsets[i]`, all aligned. */
export interface BlockRequests {
  /** From `BlockFile.allocate`. */
  buffer: Uint8Array;
  count: number;
  fileOffsets: Float64Array;
  bufferOffsets: Uint32Array;
  lengths: Uint32Array;
  /** Set by an owner that itself tells paced timing how long it works on these bytes. */
  isAllowedFor?: boolean;
}

/** How a block file's requests reach the device. */
export interface BlockAccess {
  io: 'io_uring' | 'threads';
  direct: boolean;
  alignmentBytes: number;
}

/**
 * A batch settles only once all of its requests have ended, and the caller leaves its arrays alone until then. Short
 * transfers are completed; a read past the end of the file is `CORRUPT`.
 */
export interface BlockFile {
  readonly access: BlockAccess;
  /** Zeroed memory that is aligned for this file, and safe to use while the process forks. */
  allocate(bytes: number): Uint8Array;
  read(requests: BlockRequests): Promise<void>;
  write(requests: BlockRequests): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

export interface DiskLock {
  release(): Promise<void>;
}
