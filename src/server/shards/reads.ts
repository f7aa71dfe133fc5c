/**
 * Reads over shards. Each shard is asked for as many records as the caller wants, since all the best may lie in one, and
 * the answers are merged here.
 */

import type {
  Filter,
  GetOptions,
  Hit,
  Id,
  ListOptions,
  Page,
  PartialRecord,
  QueryHit,
  QueryOptions,
  SearchOptions,
  SparseVector,
  StoredRecord,
  Vector,
} from '../../index.js';
import { checkIds, checkSparse, compareIds, compareValueCursors, cursorOfId, rarityOf } from '../../sharding.js';
import { sum } from '../../sum.js';
import { exportedRecords } from '../calls/export.js';
import type { Message, Row } from '../calls/message.js';
import { hitOf, idRow, queryHitOf, recordOf, recordOrMissing, vectorRow } from '../calls/rows.js';
import { unsupported } from '../refusal.js';
import { mostBytesOf, type Parts } from './parts.js';
import { lastOf } from './placement.js';

/** With a `sign` of 1, the lowest scores. The sort is stable, so equal scores keep one order whatever `k` is. */
function best(replies: Message[], sign: number, k = 10): Row[] {
  const rows = replies.flatMap((reply) => reply.rows);
  return rows.sort((one, other) => sign * ((one.score as number) - (other.score as number))).slice(0, k);
}

export async function search(parts: Parts, vector: Vector, options: SearchOptions = {}): Promise<Hit[]> {
  const replies = await parts.all({ head: { call: 'search', options }, rows: [vectorRow(vector)] });
  return best(replies, 1, options.k).map(hitOf);
}

/** A shard knows how rare an index is among its own records alone, and scores made from that could not be compared. */
async function weighedByRarity(parts: Parts, sparseName: string, vector: SparseVector): Promise<SparseVector> {
  const indices = Array.from(vector.indices);
  const replies = await parts.all<{ total: number }>({ head: { call: 'holders', sparseName, indices } });
  const total = sum(replies.map(({ head }) => head.total));
  const holdersAt = (place: number): number => sum(replies.map(({ rows }) => rows[place].score as number));
  return { indices, values: Array.from(vector.values, (value, place) => value * rarityOf(holdersAt(place), total)) };
}

/** The server fuses rankings itself, so only a query by one sparse vector comes here. */
export async function query(parts: Parts, given: QueryOptions): Promise<QueryHit[]> {
  if (given.text != null) {
    throw unsupported('ranking by words over shards', 'Each shard knows only how common a word is in its own records.');
  }
  const [[name, vector] = [], ...others] = Object.entries(checkSparse(given.sparse, () => 'The query') ?? {});
  if (name === undefined || !vector || others.length > 0 || given.vector || given.rankings || given.fusion) {
    throw unsupported('this query over shards', "Use a `prefetch` in Qdrant's API.");
  }
  const isWeighed = parts.settings.sparseVectors?.[name]?.idf === true;
  const options = isWeighed ? { ...given, sparse: { [name]: await weighedByRarity(parts, name, vector) } } : given;
  // The lengths of the new values follow from the records, and must not decide the message's size.
  const own = { parts: Array(parts.count).fill({ head: { options } }), bytes: 26 * vector.values.length };
  return best(await parts.all({ head: { call: 'query', options: given, isWeighed }, own }), -1, given.k).map(
    queryHitOf,
  );
}

export async function get(
  parts: Parts,
  given: readonly Id[],
  options: GetOptions = {},
): Promise<(PartialRecord | undefined)[]> {
  const ids = checkIds(given);
  const { parts: dealt, size } = parts.placement.deal(ids, String, lastOf);
  const replies = await parts.all({
    head: { call: 'get', size, withVector: options.withVector },
    own: { parts: dealt.map((own) => ({ rows: own.map(idRow) })), bytes: mostBytesOf(ids.map(idRow), size) },
  });
  const rowsById = new Map(dealt.flatMap((own, shard) => own.map((id, place) => [id, replies[shard].rows[place]])));
  return ids.map((id) => recordOrMissing(rowsById.get(id) as Row));
}

export async function count(parts: Parts, filter: Filter | undefined): Promise<number> {
  return sum((await parts.all<{ count: number }>({ head: { call: 'count', filter } })).map(({ head }) => head.count));
}

interface Listed {
  record: PartialRecord;
  cursor: string;
}

function orderOf({ orderBy }: ListOptions): (one: Listed, other: Listed) => number {
  if (!orderBy) return (one, other) => (one.cursor < other.cursor ? -1 : 1);
  if (orderBy.field !== '$id') return (one, other) => compareValueCursors(one.cursor, other.cursor);
  return (one, other) => (orderBy.direction === 'desc' ? -1 : 1) * compareIds(one.record.id, other.record.id);
}

/** Each shard hashes ids under a key of its own. But a record has only one shard, so their cursors still make one order. */
export async function list(parts: Parts, options: ListOptions = {}): Promise<Page<PartialRecord>> {
  const limit = options.limit ?? 100;
  const replies = await parts.all<{ hasMore: boolean; cursors?: string[] }>({ head: { call: 'list', options } });
  const listed = replies.flatMap(({ head, rows }) =>
    rows.map(recordOf).map((record, place) => ({ record, cursor: head.cursors?.[place] ?? cursorOfId(record.id) })),
  );
  const page = listed.sort(orderOf(options)).slice(0, limit);
  const hasMore = listed.length > limit || replies.some(({ head }) => head.hasMore);
  return { records: page.map(({ record }) => record), next: hasMore ? page.at(-1)?.cursor : undefined };
}

export async function* exportRecords(parts: Parts, filter: Filter | undefined): AsyncGenerator<StoredRecord, void> {
  if (Object.keys(filter ?? {}).length > 0) {
    const reason = "The size of each shard's answer would show where the matches lie. Export all, or scroll.";
    throw unsupported('an export with a filter over shards', reason);
  }
  for (let index = 0; index < parts.count; index++) yield* exportedRecords(parts.stream(index, 'export'));
}
