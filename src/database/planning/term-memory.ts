// What the text index and the sparse vectors take. Their true size is a secret and changes with every write, so the
// planner goes by an estimate from public sizes, and the trees' shapes never depend on the words.
import { InvertedIndex } from '../../search/text/inverted-index.js';
import { estimateSparseBytes, estimateTextBytes, postingsRung } from '../../search/text/size.js';
import { indexCountOf } from '../../search/text/term-indexes.js';
import type { Layout } from '../schema/layout.js';

export const USUAL_RECORD_BYTES = 1024;
/** Prose takes about this many times what it does compressed. */
const EXPANSION = 1.7;
/** What a learned model such as SPLADE gives a passage. An entry takes 8 bytes of its record. */
const USUAL_SPARSE_ENTRIES = 128;

/** The likely rung of the postings of `count` records. */
export function estimateRung({ settings }: Layout, count: number, meanRecordBytes: number): number {
  if (indexCountOf(settings) === 0) return 0;
  const entries = count * Math.min(USUAL_SPARSE_ENTRIES, meanRecordBytes / 8);
  const sparseBytes = Object.keys(settings.sparseVectors ?? {}).length * estimateSparseBytes(count, entries);
  return postingsRung(sparseBytes + (settings.textIndex ? estimateTextBytes(count, count * meanRecordBytes) : 0));
}

/** The same for a full collection, by what its layout says of the records' sizes. A checkpoint does not change it. */
export function plannedRung(layout: Layout): number {
  const { capacity, pages, settings } = layout;
  const meanRecordBytes = pages ? (EXPANSION * pages.capacity * pages.bytes) / capacity : USUAL_RECORD_BYTES;
  return estimateRung(layout, capacity, Math.min(meanRecordBytes, settings.maxRecordBytes));
}

export function termMemoryBytes({ settings, slots }: Layout, rung: number): number {
  return rung + indexCountOf(settings) * InvertedIndex.fixedBytesFor(slots);
}
