// The twins of native/deflate.c. `node:zlib` makes objects and buffers for every part, which cost more than the part does.
import { promisify } from 'node:util';
import { constants, deflateRaw, deflateRawSync, type InflateRaw, inflateRawSync } from 'node:zlib';
import type { DeflateKernels } from './deflate.js';

/** Leaves one of the four threads of Node's pool to file I/O. */
const MOST_THREADS = 3;

const deflateInPool = promisify(deflateRaw);

export const portableDeflateKernels: DeflateKernels = {
  deflateNow(source, into, newEnds, ends, level, shortestBytes) {
    for (const { part, start, bytes } of partsToTry(source, ends, shortestBytes)) {
      newEnds[part] = keepIfShorter(deflateRawSync(bytes, { level }), bytes, into.subarray(start));
    }
    closeGaps(into, newEnds, ends);
  },

  async deflateOnThreads(source, into, newEnds, ends, level, shortestBytes, threads) {
    const parts = partsToTry(source, ends, shortestBytes);
    const takeParts = async (): Promise<void> => {
      for (const { part, start, bytes } of parts) {
        newEnds[part] = keepIfShorter(await deflateInPool(bytes, { level }), bytes, into.subarray(start));
      }
    };
    await Promise.all(Array.from({ length: Math.min(threads, MOST_THREADS) }, takeParts));
    closeGaps(into, newEnds, ends);
    return true;
  },

  inflateInto(compressed, into) {
    const maxOutputLength = Math.max(1, into.length);
    const options = { info: true, maxOutputLength, chunkSize: Math.max(constants.Z_MIN_CHUNK, into.length + 1) };
    try {
      const inflated = inflateRawSync(compressed, options) as unknown as { buffer: Buffer; engine: InflateRaw };
      if (inflated.buffer.length !== into.length || inflated.engine.bytesWritten !== compressed.length) return false;
      into.set(inflated.buffer);
      return true;
    } catch {
      return false;
    }
  },
};

function* partsToTry(
  source: Uint8Array,
  ends: Uint32Array,
  shortestBytes: number,
): Generator<{ part: number; start: number; bytes: Uint8Array }> {
  for (let part = 0, start = 0; part < ends.length; start = ends[part++]) {
    if (ends[part] - start >= shortestBytes) yield { part, start, bytes: source.subarray(start, ends[part]) };
  }
}

/** The length that was kept. */
function keepIfShorter(compressed: Uint8Array, original: Uint8Array, into: Uint8Array): number {
  if (compressed.length >= original.length) return 0;
  into.set(compressed);
  return compressed.length;
}

/** Moves each part from where its original began to the end of the one before, and turns `lengths` into ends. */
function closeGaps(bytes: Uint8Array, lengths: Uint32Array, oldEnds: Uint32Array): void {
  let end = 0;
  for (let part = 0, start = 0; part < lengths.length; start = oldEnds[part++]) {
    bytes.copyWithin(end, start, start + lengths[part]);
    end += lengths[part];
    lengths[part] = end;
  }
}
