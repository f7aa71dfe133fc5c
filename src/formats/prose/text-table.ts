/** A table that has text and needs no vectors. The readers of vector files do the work, under the option `textOnly`. */
import { extensionOf } from '../detect.js';
import { invalid } from '../problems.js';
import { openVectors } from '../reader.js';
import type { ReadOptions, Source, TableOptions, VectorReader } from '../types.js';
import { documentExtensions } from './folder.js';

const tableExtensions = ['csv', 'tsv', 'tab', 'json', 'jsonl', 'ndjson', 'parquet', 'pq'];

/** Every record's vector is empty. */
export function openTextTable(source: Source, options: ReadOptions): Promise<VectorReader> {
  // Any text passes for a CSV file of one column, so a page of HTML or a program must be told by its name.
  const extension = typeof source === 'string' ? extensionOf(source) : '';
  if (options.format === undefined && extension !== '' && !tableExtensions.includes(extension)) {
    const kinds = `a document (${documentExtensions.join(', ')}) or a table (csv, tsv, json, jsonl, parquet)`;
    throw invalid(source as string, `by its name it is not ${kinds}. Convert it, or give --format if it is a table.`);
  }
  const textOnly: TableOptions = { ...options, textOnly: true };
  return openVectors(source, textOnly);
}
