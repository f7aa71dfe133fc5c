import { nativeAddon } from './addon.js';

/** How a batch ended: 0, an `errno`, or this, when a request moved nothing. */
export const END_OF_FILE = -1;

/** The functions of native/ring.c and native/blocks.c. */
export interface IoKernels {
  /** Undefined where the system has no io_uring, or forbids it. */
  createRing(): object | undefined;
  /** Calls `done` once, when all of the requests have ended. */
  submitBatch(
    ring: object,
    descriptor: number,
    isWrite: 0 | 1,
    buffer: Uint8Array,
    count: number,
    fileOffsets: Float64Array,
    bufferOffsets: Uint32Array,
    lengths: Uint32Array,
    done: (status: number) => void,
  ): void;
  /** What direct I/O on this file must be aligned to: 0 if it cannot be had, undefined if the system does not say. */
  directAlignment(descriptor: number): number | undefined;
  /** Zeroed, page-aligned memory that no child process inherits. Undefined where the system or the runtime has none. */
  mapPages(bytes: number): ArrayBuffer | undefined;
  /** Gives the whole pages within `bytes` back to the system. They stay readable, but what they held is lost. */
  discardPages(bytes: Uint8Array): void;
  /** Has the C allocator give back what has been freed. */
  trimHeap(): void;
}

let shared: { ring: object | undefined } | undefined;

export function ioKernels(): IoKernels | undefined {
  return nativeAddon<IoKernels>();
}

/** This thread's ring, which all of its files share. */
export function threadRing(kernels: IoKernels): object | undefined {
  shared ??= { ring: kernels.createRing() };
  return shared.ring;
}
