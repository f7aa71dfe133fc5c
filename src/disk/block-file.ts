import { constants } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { OnyxError } from '../errors.js';
import { type IoKernels, ioKernels, threadRing } from '../kernels/ring.js';
import { MAX_ALIGNMENT_BYTES, SECTOR_BYTES } from './block-requests.js';
import { type BlockTransfer, NOTHING_MOVED, ringTransfer, threadTransfer } from './block-transfer.js';
import type { BlockAccess, BlockFile, BlockRequests } from './disk.js';
import { ioError } from './io-error.js';
import { allocatePages, hasMappedPages } from './memory.js';
import { closeHandle, openHandle } from './open-handle.js';

/**
 * Opens a file with the best access that the system allows; io_uring and `O_DIRECT` each fall back alone.
 * `atMost` asks for less than the best, or for a coarser alignment, so that one machine can test every case.
 */
export async function openBlockFile(
  path: string,
  mode: 'write' | 'create',
  atMost: Partial<BlockAccess> = {},
): Promise<BlockFile> {
  const kernels = ioKernels();
  const flags = constants.O_RDWR | (mode === 'create' ? constants.O_CREAT | constants.O_TRUNC : 0);
  try {
    // Only the addon has memory that is fit for direct I/O, so the portable back end never asks for it.
    const direct = kernels && atMost.direct !== false ? await openDirect(kernels, path, flags) : undefined;
    const handle = direct?.handle ?? (await openHandle(path, flags));
    const ring = kernels && atMost.io !== 'threads' ? threadRing(kernels) : undefined;
    const transfer = kernels && ring ? ringTransfer(kernels, ring, handle.fd) : threadTransfer(handle.fd);
    const alignmentBytes = Math.max(SECTOR_BYTES, direct?.alignmentBytes ?? 0, atMost.alignmentBytes ?? 0);
    const access: BlockAccess = { io: ring ? 'io_uring' : 'threads', direct: direct !== undefined, alignmentBytes };
    return new OpenBlockFile(path, handle, access, transfer);
  } catch (cause) {
    throw ioError(cause, 'open', path);
  }
}

async function openDirect(
  kernels: IoKernels,
  path: string,
  flags: number,
): Promise<{ handle: FileHandle; alignmentBytes: number } | undefined> {
  if (constants.O_DIRECT === undefined || !hasMappedPages(kernels)) return undefined;
  const handle = await openHandle(path, flags | constants.O_DIRECT).catch((failure: NodeJS.ErrnoException) => {
    if (failure.code !== 'EINVAL') throw failure;
  });
  if (!handle) return undefined;
  // Kernels before 6.1 do not say, nor do some file systems. A page is a multiple of every usual sector.
  const alignmentBytes = kernels.directAlignment(handle.fd) ?? MAX_ALIGNMENT_BYTES;
  if (alignmentBytes > 0 && alignmentBytes <= MAX_ALIGNMENT_BYTES) return { handle, alignmentBytes };
  await closeHandle(handle);
  return undefined;
}

class OpenBlockFile implements BlockFile {
  private batchesInFlight = 0;
  private onIdle: (() => void) | undefined;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly path: string,
    private readonly handle: FileHandle,
    readonly access: BlockAccess,
    private readonly transfer: BlockTransfer,
  ) {}

  allocate(bytes: number): Uint8Array {
    return allocatePages(bytes);
  }

  read(requests: BlockRequests): Promise<void> {
    return this.run('read', requests);
  }

  write(requests: BlockRequests): Promise<void> {
    return this.run('write', requests);
  }

  async sync(): Promise<void> {
    await this.handle.datasync().catch((cause) => {
      throw ioError(cause, 'sync', this.path);
    });
  }

  close(): Promise<void> {
    this.closing ??= this.closeWhenIdle();
    return this.closing;
  }

  /** A request that outlived the descriptor could land in the next file to get its number. */
  private async closeWhenIdle(): Promise<void> {
    if (this.batchesInFlight > 0) {
      await new Promise<void>((resolve) => {
        this.onIdle = resolve;
      });
    }
    await closeHandle(this.handle).catch((cause) => {
      throw ioError(cause, 'close', this.path);
    });
  }

  private run(action: 'read' | 'write', requests: BlockRequests): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.closing) throw ioError(new Error('the file is closed'), action, this.path);
      if (requests.count === 0) return resolve();
      this.transfer(action === 'write', requests, (failure) => {
        if (--this.batchesInFlight === 0) this.onIdle?.();
        if (failure) reject(this.explain(failure, action));
        else resolve();
      });
      this.batchesInFlight++;
    });
  }

  private explain(failure: Error, action: 'read' | 'write'): Error {
    if (failure !== NOTHING_MOVED || action === 'write') return ioError(failure, action, this.path);
    return new OnyxError('CORRUPT', `${this.path} has been cut short. It is only a cache, and will be rebuilt.`);
  }
}
