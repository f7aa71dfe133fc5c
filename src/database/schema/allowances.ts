// The time that paced timing allows for work on a collection. It follows from the layout, which is public, and from counts
// as submitted. So a search with no filter is allowed one, and a missing record as much as the largest.
import { allowFor } from '../../clock/costs.js';
import type { Layout } from './layout.js';

/** Text and metadata seldom shrink to less than this share of their size. */
const COMPRESSION = 1 / 4;

/** Of `count` packed records, one may have the longest tail. */
function mostRecordBytes({ pages, record }: Layout, count: number): number {
  if (!pages || count === 0) return count * record.bytes;
  return (count * pages.bytes + pages.longestTail) / COMPRESSION;
}

function readsWords({ settings }: Layout): boolean {
  return Boolean(settings.textIndex || settings.sparseVectors);
}

/** Records that are decoded. */
export function allowForParsing(layout: Layout, count: number): void {
  allowFor('record', count);
  if (layout.pages) allowFor('packedRecord', count);
  allowFor('recordByte', mostRecordBytes(layout, count));
}

/** Records that are checked and encoded, and compressed if they are packed. */
export function allowForEncoding(layout: Layout, count: number): void {
  allowForParsing(layout, 2 * count);
  allowFor('vectorValue', count * layout.settings.dimensions);
  if (layout.pages) allowFor('analysedByte', mostRecordBytes(layout, count));
}

/** Records that are taken into memory: their ids, their filter fields and their words. */
export function allowForCataloguing(layout: Layout, count: number): void {
  allowForParsing(layout, count);
  if (readsWords(layout)) allowFor('analysedByte', mostRecordBytes(layout, count));
}
