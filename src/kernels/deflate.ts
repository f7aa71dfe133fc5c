// Compression of records, each by itself, as raw DEFLATE (RFC 1951). Nothing is shared between two records: with a common
// dictionary, the size of one would tell what the other says.
import { availableParallelism } from 'node:os';
import { nativeAddon } from './addon.js';
import { portableDeflateKernels } from './deflate-portable.js';

/** On abstracts of 1.5 KB, level 6 saves another 2.5% and takes a third more time. */
const LEVEL = 1;
/** Text of this length shrinks by about 15 bytes, and takes a quarter of the time that 1.5 KB does. */
export const SHORTEST_DEFLATED_BYTES = 96;
/** A third of a millisecond of work, which is little more than handing it to a thread would cost. */
const LARGEST_DIRECT_BYTES = 16 * 1024;
/** About a millisecond of work. Less is not worth another thread. */
const THREAD_BYTES = 48 * 1024;

/** Byte strings that lie one after another. Part `i` ends at `ends[i]`. */
export interface Parts {
  bytes: Uint8Array;
  ends: Uint32Array;
}

/** `into` is as long as the parts of `source` together. It gets the compressed parts, and `newEnds` their ends. */
export type DeflateBatch = [
  source: Uint8Array,
  into: Uint8Array,
  newEnds: Uint32Array,
  ends: Uint32Array,
  level: number,
  shortestBytes: number,
];

export interface DeflateKernels {
  deflateNow(...batch: DeflateBatch): void;
  /** False if zlib found no memory. */
  deflateOnThreads(...batch: [...DeflateBatch, threads: number]): Promise<boolean>;
  inflateInto(compressed: Uint8Array, into: Uint8Array): boolean;
}

export function deflateKernels(): DeflateKernels {
  return nativeAddon<{ deflateKernels?: DeflateKernels[] }>()?.deflateKernels?.[0] ?? portableDeflateKernels;
}

/**
 * Compresses each part of `source` by itself, on all cores if there is much. A part that would not get smaller, or is too
 * short to be worth trying, comes back with length 0. Neither change nor transfer the arguments until it settles.
 */
export async function deflateEach(source: Uint8Array, ends: Uint32Array): Promise<Parts> {
  if (ends.some((end, part) => end > (ends[part + 1] ?? source.length))) {
    throw new RangeError('the parts must lie in order within the source');
  }
  const sourceBytes = ends.at(-1) ?? 0;
  const into = new Uint8Array(sourceBytes);
  const newEnds = new Uint32Array(ends.length);
  const batch: DeflateBatch = [source, into, newEnds, ends, LEVEL, SHORTEST_DEFLATED_BYTES];
  if (sourceBytes <= LARGEST_DIRECT_BYTES) {
    deflateKernels().deflateNow(...batch);
  } else {
    const threads = Math.min(availableParallelism(), ends.length, Math.ceil(sourceBytes / THREAD_BYTES));
    if (!(await deflateKernels().deflateOnThreads(...batch, threads))) throw new RangeError('zlib ran out of memory');
  }
  return { bytes: into.subarray(0, newEnds.at(-1) ?? 0), ends: newEnds };
}

/** The same on this thread, for a caller that cannot wait. */
export function deflateEachNow(source: Uint8Array, ends: Uint32Array): Parts {
  const [into, newEnds] = [new Uint8Array(source.length), new Uint32Array(ends.length)];
  deflateKernels().deflateNow(source, into, newEnds, ends, LEVEL, SHORTEST_DEFLATED_BYTES);
  return { bytes: into, ends: newEnds };
}

/**
 * True only if `compressed` is one whole stream, with nothing after it, that fills `into` exactly. Otherwise `into` holds
 * nothing of use. The work is bounded by the two lengths, whatever the stream would expand to.
 */
export function inflateInto(compressed: Uint8Array, into: Uint8Array): boolean {
  return deflateKernels().inflateInto(compressed, into);
}
