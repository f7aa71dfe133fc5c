/**
 * The calls that read. Each first says how large its reply could be, were every record there and as large as it may be.
 */

import type { FacetOptions, Filter, ListOptions, QueryOptions, SearchOptions } from '../../index.js';
import {
  COUNT_HOLDERS,
  type CountsHolders,
  DEFAULT_PARAMETERS,
  EACH_CURSOR,
  IS_WEIGHED,
  slotsFor,
} from '../../sharding.js';
import type { Served } from '../collections/served-collections.js';
import { isMarked } from '../qdrant/parts.js';
import { checkReplySize } from '../qdrant/reply-size.js';
import { nobody } from '../writes/selector.js';
import { exportMessages } from './export.js';
import { filledUp, type Handler, type Incoming, rowCount, servedFor } from './handler.js';
import { badMessage, type Row, rowHeaderBytes, rungOf } from './message.js';
import { type Description, partOf } from './protocol.js';
import { idOf, mostRowBytes, noBody, storedRow } from './rows.js';

/** In the head: a cursor, or a facet's count and its value if that is no string. */
const headBytesPerRow = 64;

/** The most records that a collection of this capacity holds, in its spare slots too. */
export function mostRecords(capacity: number): number {
  return slotsFor(capacity, DEFAULT_PARAMETERS);
}

function expectRows({ service, expect }: Incoming, served: Served, rows: number, withVector: boolean): void {
  checkReplySize([[{ rows, withVector }]], served, service.options);
  expect(rows * (mostRowBytes(served.settings, withVector) + headBytesPerRow));
}

/** For a call that finds up to `limit` different records. */
async function expectFound(incoming: Incoming, limit: unknown, withVector: boolean): Promise<Served> {
  const served = await servedFor(incoming);
  const asked = rowCount(limit);
  const most =
    asked > DEFAULT_PARAMETERS.headroomFloor ? mostRecords((await served.collection.info()).capacity) : asked;
  expectRows(incoming, served, Math.min(asked, most), withVector);
  return served;
}

const describe: Handler = async (incoming) => {
  const served = await servedFor(incoming);
  const description: Description = { info: await served.collection.info() };
  if (incoming.head.isPadded && partOf(served.settings) && isMarked(served)) {
    // A damaged collection can still be described, and deleted.
    description.mayHaveBarePoints = await served.shared.mayHaveBarePoints().catch(() => true);
  }
  return { head: description };
};

const search: Handler<{ options?: SearchOptions }> = async (incoming) => {
  const { options } = incoming.head;
  const { collection } = await expectFound(incoming, options?.k ?? 10, options?.withVector === true);
  const hits = await collection.search(incoming.rows[0]?.vector ?? [], options);
  return { rows: hits.map((hit) => storedRow(hit, hit.distance)) };
};

const query: Handler<{ options?: QueryOptions; isWeighed?: boolean }> = async (incoming) => {
  const { options, isWeighed } = incoming.head;
  const { collection } = await expectFound(incoming, options?.k ?? 10, options?.withVector === true);
  const vector = incoming.rows[0]?.vector;
  const hits = await collection.query({ ...options, vector, ...(isWeighed && { [IS_WEIGHED]: true }) });
  return { rows: hits.map((hit) => storedRow(hit, hit.score)) };
};

const get: Handler<{ size?: number; withVector?: boolean }> = async (incoming) => {
  const { size, withVector = true } = incoming.head;
  const served = await servedFor(incoming);
  const ids = filledUp(incoming.rows.map(idOf), size, nobody);
  expectRows(incoming, served, ids.length, withVector);
  const records = await served.collection.get(ids, { withVector });
  return { rows: records.map((record) => storedRow(record)) };
};

const list: Handler<{ options?: ListOptions }> = async (incoming) => {
  const { options } = incoming.head;
  const { collection } = await expectFound(incoming, options?.limit ?? 100, options?.withVector !== false);
  // In the order of ids, a record's id serves as its cursor.
  const page = await collection.list({ ...options, ...(options?.orderBy?.field !== '$id' && { [EACH_CURSOR]: true }) });
  const forMerging = { hasMore: page.next !== undefined, cursors: Reflect.get(page, EACH_CURSOR) };
  const head = incoming.head.isPadded ? forMerging : { next: page.next };
  return { head, rows: page.records.map((record) => storedRow(record)) };
};

const count: Handler<{ filter?: Filter }> = async (incoming) => {
  const { collection } = await servedFor(incoming);
  return { head: { count: await collection.count(incoming.head.filter) } };
};

/** Each value is a row of JSON, which is no longer than it is in its record's metadata. */
const facets: Handler<{ field: string; options?: FacetOptions }> = async (incoming) => {
  const { field, options } = incoming.head;
  const served = await servedFor(incoming);
  expectRows(incoming, served, rowCount(options?.limit ?? 10), false);
  const found = await served.collection.facets(field, options);
  return { rows: found.map(({ value, count }): Row => ({ body: Buffer.from(JSON.stringify(value)), score: count })) };
};

const holders: Handler<{ sparseName: string; indices: number[] }> = async (incoming) => {
  const { sparseName, indices } = incoming.head;
  const { collection } = await servedFor(incoming);
  if (!Array.isArray(indices) || !indices.every(Number.isInteger) || !(COUNT_HOLDERS in collection)) throw badMessage();
  // The number of indices is the length of the query, which is a secret.
  incoming.expect(rungOf(rowCount(indices.length) * rowHeaderBytes));
  const { total, holders } = await (collection as CountsHolders)[COUNT_HOLDERS](sparseName, indices);
  return { head: { total }, rows: holders.map((score) => ({ body: noBody, score })) };
};

const exportRecords: Handler<{ filter?: Filter }> = async (incoming) => {
  const { collection } = await servedFor(incoming);
  return exportMessages(collection.export({ filter: incoming.head.filter }));
};

export const readCalls = { describe, search, query, get, list, count, facets, holders, export: exportRecords };
