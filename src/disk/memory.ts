// Large buffers, and getting them back to the system.
//
// An ordinary array returns to the system in two steps, and neither is prompt: the collector must notice that it is
// dead, and then glibc must give up memory that it prefers to keep for later. A compaction's buffers would so stay
// resident for the life of the process. Without the addon all of this falls back to ordinary arrays, and does no harm.
import { type IoKernels, ioKernels } from '../kernels/ring.js';

/** A collection that began before the buffers died does not free them, so the one after it counts too. */
const COLLECTIONS_TO_FOLLOW = 2;
/** The collector frees dead buffers on another thread, a little after it has found them. */
const SWEEP_MS = 250;

let canMap: boolean | undefined;
let collectionsLeft = 0;

/** Whether `allocatePages` gives memory that is fit for direct I/O. */
export function hasMappedPages(kernels: IoKernels): boolean {
  canMap ??= kernels.mapPages(1) !== undefined;
  return canMap;
}

/** Zeroed memory in pages of its own, which bypass the C allocator and which no child process inherits. */
export function allocatePages(bytes: number): Uint8Array {
  const kernels = ioKernels();
  if (bytes === 0 || !kernels || !hasMappedPages(kernels)) return new Uint8Array(bytes);
  const pages = kernels.mapPages(bytes);
  if (!pages) throw new RangeError(`The system refuses to map ${bytes} bytes.`);
  return new Uint8Array(pages);
}

/** Gives the memory of arrays back now, ahead of the collector. Their content is lost; no request may be using them. */
export function discard(...arrays: ArrayBufferView[]): void {
  for (const { buffer, byteOffset, byteLength } of arrays) {
    ioKernels()?.discardPages(new Uint8Array(buffer, byteOffset, byteLength));
  }
}

const collections = new FinalizationRegistry<IoKernels>((kernels) => {
  setTimeout(() => kernels.trimHeap(), SWEEP_MS).unref();
  if (--collectionsLeft > 0) collections.register({}, kernels);
});

/** Call it when long work has let go of its buffers. It returns at once, and acts once the collector has freed them. */
export function releaseFreedMemory(): void {
  const kernels = ioKernels();
  if (!kernels) return;
  // An object that nothing refers to is finalized by the next full collection, and so announces it.
  if (collectionsLeft === 0) collections.register({}, kernels);
  collectionsLeft = COLLECTIONS_TO_FOLLOW;
}
