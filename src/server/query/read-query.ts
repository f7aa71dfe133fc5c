/**
 * Checks the body of a query and turns it into stages, before anything is read.
 */

import type { Filter } from '../../index.js';
import { shortFloat } from '../../short-float.js';
import type { Served } from '../collections/served-collections.js';
import type { Service } from '../http/route.js';
import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { amongPoints, readFilter } from '../qdrant/filter.js';
import { capLimit, checkRows, type PointView, readSelection, type Selection } from '../qdrant/points.js';
import { findSpace } from '../qdrant/spaces.js';
import { badRequest, invalidBody, malformed, Refusal, refuseFeatures, unsupported } from '../refusal.js';
import type { Steps } from '../turns.js';
import { idsIn } from './examples.js';
import { readFusion } from './fusion.js';
import { readOrder } from './order.js';
import { readExamples, vectorQueries } from './read-examples.js';
import { type ByVectors, type Ranking, type Setting, type Stage, stagesOf } from './stage.js';

export interface StageBody {
  prefetch?: StageBody[] | null;
  query?: unknown;
  using?: string | null;
  filter?: unknown;
  params?: { exact?: boolean | null } | null;
  score_threshold?: number | null;
  limit?: number | null;
  lookup_from?: { collection: string; vector?: string | null } | null;
}

export interface QueryBody extends StageBody, Selection {
  offset?: number | null;
}

/** A query that has been checked and can run. */
export interface Query {
  root: Stage;
  /** Leaves out the points that the query names as examples. */
  others: Filter | undefined;
  offset: number;
  view: PointView;
}

export interface QueryReading extends Setting {
  service: Service;
  /** The other collections that the request names. */
  lookups: ReadonlyMap<string, Served>;
  /** A query for groups wants this many times more points from each stage. */
  groupSize?: number;
}

interface Mmr {
  diversity?: number | null;
  candidates_limit?: number | null;
}

const otherQueries = ['order_by', 'fusion', 'rrf', 'sample'];

function bodiesOf(body: StageBody): StageBody[] {
  return [body, ...(body.prefetch ?? []).flatMap(bodiesOf)];
}

export function lookupNames(body: StageBody): string[] {
  return bodiesOf(body).flatMap(({ lookup_from }) => (lookup_from ? [lookup_from.collection] : []));
}

export function* readQuery(body: QueryBody, reading: QueryReading): Steps<Query> {
  const { served } = reading;
  refuseFeatures(body, ['shard_key']);
  if (bodiesOf(body).length > serverLimits.prefetches + 1) {
    throw new Refusal('too_large', `A query takes at most ${serverLimits.prefetches} prefetches.`);
  }
  const offset = body.offset ?? 0;
  const root = yield* readStage(body, reading, offset);
  const named = stagesOf(root).flatMap(({ ranking }) =>
    ranking.kind === 'vectors' && ranking.examples.source.served.collection.name === served.collection.name
      ? idsIn(ranking.examples)
      : [],
  );
  const others = named.length === 0 ? undefined : { $not: amongPoints(named, served) };
  return { root, others, offset, view: readSelection(body, served, false) };
}

function* readStage(body: StageBody, reading: QueryReading, offset = 0): Steps<Stage> {
  const { served, service, smallCapacity } = reading;
  const prefetch: Stage[] = [];
  for (const inner of body.prefetch ?? []) prefetch.push(yield* readStage(inner, reading));
  const limit = capLimit(body.limit ?? 10, service) * (reading.groupSize ?? 1);
  const ranking = readRanking(body, prefetch.length, reading);
  checkCombination(body, ranking, prefetch.length, reading);
  const mmr = isObject(body.query) && 'nearest' in body.query ? (body.query.mmr as Mmr | null | undefined) : undefined;
  const rows = mmr ? readMmr(mmr, limit, ranking as ByVectors, service) : checkRows(offset + limit, smallCapacity);
  const threshold = body.score_threshold == null ? undefined : shortFloat(body.score_threshold);
  const filter = readFilter(body.filter, served);
  yield;
  return { ranking, prefetch, filter, rows, threshold };
}

/** Returns the number of candidates. Qdrant picks `limit` of them and then skips `offset` of those, so such a page is short. */
function readMmr(mmr: Mmr, limit: number, ranking: ByVectors, service: Service): number {
  const rows = mmr.candidates_limit == null ? limit : capLimit(mmr.candidates_limit, service);
  if (rows > serverLimits.mmrCandidates) {
    throw new Refusal(
      'too_large',
      `MMR takes at most ${serverLimits.mmrCandidates} candidates. Lower \`candidates_limit\`.`,
    );
  }
  ranking.mmr = { diversity: mmr.diversity ?? 0.5, count: limit };
  return rows;
}

function readRanking(body: StageBody, prefetches: number, { served, lookups }: QueryReading): Ranking {
  const { query, using, lookup_from: lookup } = body;
  if (query == null) return { kind: 'ids' };
  if (isObject(query)) refuseFeatures(query, ['formula', 'relevance_feedback']);
  const named = isObject(query) ? [...vectorQueries, ...otherQueries].find((name) => name in query) : undefined;
  const [kind, value] = named ? [named, (query as Record<string, unknown>)[named]] : ['nearest', query];
  if (kind === 'order_by') return { kind: 'order', order: readOrder(value, served) };
  if (kind === 'fusion' || kind === 'rrf') return { kind: 'fusion', fusion: readFusion(kind, value, prefetches) };
  if (kind === 'sample') {
    if (value === 'random') return { kind: 'random' };
    throw malformed('`sample` must be random.');
  }
  const space = findSpace(using, served);
  const other = lookup && (lookups.get(lookup.collection) as Served);
  const source = other ? { served: other, space: findSpace(lookup.vector ?? using, other) } : { served, space };
  return { kind: 'vectors', examples: readExamples(kind, value, space, source) };
}

/** The first four are in Qdrant's words. */
function checkCombination(
  body: StageBody,
  ranking: Ranking,
  prefetches: number,
  { smallCapacity }: QueryReading,
): void {
  const { kind } = ranking;
  if (kind === 'ids' && prefetches > 0) {
    throw badRequest("A query is needed to merge the prefetches. Can't have prefetches without defining a query.");
  }
  if (kind === 'ids' && body.score_threshold != null) {
    throw badRequest(
      "A query is needed to use the score_threshold. Can't have score_threshold without defining a query.",
    );
  }
  if (kind === 'order' && body.score_threshold != null)
    throw badRequest("Can't use score_threshold with an order_by query.");
  if (kind === 'fusion' && body.using) throw badRequest("Fusion queries cannot be combined with the 'using' field.");
  if (kind === 'fusion' && prefetches === 0) throw invalidBody('a fusion needs a `prefetch`.');
  if (ranking.kind !== 'vectors' || prefetches > 0 || smallCapacity !== undefined) return;
  const { space } = ranking.examples;
  if (space.sparse) return;
  if (space.multi)
    throw unsupported('searching a large collection by a multivector', 'Give a `prefetch` for it to order.');
  if (body.params?.exact)
    throw unsupported('`params.exact` in a large collection', 'Raise its effort with onyx tune instead.');
}
