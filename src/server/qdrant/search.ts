/**
 * One query, in three stages. `readSearch` checks it and fixes how many records it reads. `runSearch` reads them.
 * `pickPoints` applies the threshold, MMR and the offset in memory, so that the host cannot see how many they drop.
 */

import type { Filter, Hit, PartialRecord } from '../../index.js';
import { shortFloat } from '../../short-float.js';
import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { malformed, Refusal, refuseFeatures, unsupported } from '../refusal.js';
import type { LateJson } from '../reply.js';
import type { Service } from '../route.js';
import type { Served } from '../served-collections.js';
import type { Steps } from '../turns.js';
import { readFilter, withoutPoint } from './filter.js';
import { readId } from './ids.js';
import { pickDiverse } from './mmr.js';
import { capLimit, checkRows, missingPoint, type PointView, readSelection, type Selection } from './points.js';
import { checkVectorName, readDenseVector, scoreOf } from './vectors.js';

interface Mmr {
  diversity?: number | null;
  candidates_limit?: number | null;
}

export interface QueryBody extends Selection {
  query?: unknown;
  using?: string | null;
  filter?: unknown;
  params?: { exact?: boolean | null } | null;
  score_threshold?: number | null;
  limit?: number | null;
  offset?: number | null;
}

/** A query that has been checked and can run. */
export interface Search {
  /** A vector, the id of a point whose vector to use, or nothing for a plain listing. */
  target: number[] | string | undefined;
  filter: Filter | undefined;
  /** How many records are read. The host sees this, so it follows from the request alone. */
  rows: number;
  /** Whether their vectors are read, for the reply or for MMR. */
  withVector: boolean;
  offset: number;
  limit: number;
  threshold: number | undefined;
  /** Set for MMR. */
  diversity: number | undefined;
  exact: boolean;
  view: PointView;
}

/** What the library found for a search. `vector` is the query's, and a plain listing has none. */
export type Found = { vector: ArrayLike<number>; hits: Hit[] } | { vector: undefined; records: PartialRecord[] };

const lackedQueries = [
  'recommend',
  'discover',
  'context',
  'order_by',
  'fusion',
  'rrf',
  'formula',
  'sample',
  'relevance_feedback',
];

export function readSearch(body: QueryBody, served: Served, service: Service): Search {
  refuseFeatures(body, ['prefetch', 'lookup_from', 'shard_key']);
  const { query } = body;
  if (isObject(query)) refuseFeatures(query, lackedQueries);
  const { nearest, mmr } = (isObject(query) && 'nearest' in query ? query : { nearest: query }) as {
    nearest: unknown;
    mmr?: Mmr | null;
  };
  if (query != null && nearest == null) throw malformed('`nearest` needs a vector or the id of a point.');
  if (query == null && body.score_threshold != null) throw malformed('`score_threshold` needs a `query`.');
  if (query != null) checkVectorName(body.using, served);
  const offset = body.offset ?? 0;
  const limit = capLimit(body.limit ?? 10, service);
  const candidates = mmr?.candidates_limit == null ? limit : capLimit(mmr.candidates_limit, service);
  const rows = mmr ? candidates : offset + limit;
  checkRows(rows);
  if (mmr && rows > serverLimits.mmrCandidates) {
    throw new Refusal(
      'too_large',
      `MMR takes at most ${serverLimits.mmrCandidates} candidates. Lower \`candidates_limit\`.`,
    );
  }
  const target = readTarget(nearest, served);
  const filter = readFilter(body.filter, served);
  const view = readSelection(body, served, false);
  return {
    target,
    filter: typeof target === 'string' ? withoutPoint(filter, target) : filter,
    rows,
    withVector: view.withVector || Boolean(mmr),
    offset,
    limit,
    threshold: body.score_threshold == null ? undefined : shortFloat(body.score_threshold),
    diversity: mmr ? (mmr.diversity ?? 0.5) : undefined,
    exact: body.params?.exact === true,
    view,
  };
}

function readTarget(nearest: unknown, served: Served): Search['target'] {
  if (nearest == null) return undefined;
  return typeof nearest === 'object' ? readDenseVector(nearest, served) : readId(nearest, served.state);
}

/** Makes all of a search's reads. */
export async function runSearch(search: Search, served: Served): Promise<Found> {
  const { target, filter, rows, withVector } = search;
  const { collection, settings } = served;
  if (target === undefined) {
    const { records } = await collection.list({ filter, limit: rows, withVector });
    return { vector: undefined, records };
  }
  if (search.exact && (await collection.info()).mode !== 'small') {
    throw unsupported('`params.exact` in a collection that has a graph', 'Raise its effort with onyx tune instead.');
  }
  const vector = typeof target === 'string' ? (await collection.get([target]))[0]?.vector : target;
  // The search runs for a missing point too. Skipping it would tell the host that the id does not exist.
  const query = vector ?? new Float32Array(settings.dimensions).fill(1);
  const hits = await collection.search(query, { k: rows, filter, withVector });
  if (vector === undefined) throw missingPoint(target as string);
  return { vector, hits };
}

/** Qdrant's scored points, in the library's order unless MMR picks another. */
export function* pickPoints(search: Search, found: Found, { settings: { metric } }: Served): Steps<LateJson[]> {
  const { offset, limit, threshold, diversity, view } = search;
  if (found.vector === undefined) return found.records.slice(offset).map((record) => view.show(record, 1));
  let { hits } = found;
  if (threshold !== undefined) {
    const sign = metric === 'l2' ? -1 : 1;
    // A score must be better than the threshold. One that equals it is dropped.
    hits = hits.filter(({ distance }) => sign * scoreOf(distance, metric) > sign * threshold);
  }
  // Qdrant picks `limit` points by MMR and then skips `offset` of those, so such a page is short.
  if (diversity !== undefined) hits = yield* pickDiverse(found.vector, hits, { count: limit, diversity, metric });
  yield;
  return hits.slice(offset).map((hit) => view.show(hit, scoreOf(hit.distance, metric)));
}
