import type { ImportRecord } from '../index.js';

/**
 * A file's `sparse` column is read as metadata, like any other. For a collection that has `sparseVectors`, an object
 * there is the record's sparse vectors instead, and the library checks it.
 */
export async function* withSparseVectors(records: AsyncIterable<ImportRecord>): AsyncGenerator<ImportRecord, void> {
  for await (const record of records) {
    const { sparse, ...others } = record.metadata ?? {};
    const metadata = Object.keys(others).length > 0 ? others : undefined;
    const isVectors = typeof sparse === 'object' && sparse !== null;
    yield isVectors ? { ...record, metadata, sparse: sparse as ImportRecord['sparse'] } : record;
  }
}
