import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { checkResultsSize } from '../qdrant/reply-size.js';
import { schemas } from '../qdrant/schemas.js';
import { type Found, pickPoints, type QueryBody, readSearch, runSearch, type Search } from '../qdrant/search.js';
import { malformed, Refusal } from '../refusal.js';
import type { LateJson } from '../reply.js';
import { route, type Service } from '../route.js';
import type { Served } from '../served-collections.js';
import { inTurns, mapInSteps, nextTurn, type Steps } from '../turns.js';

interface SearchBody extends QueryBody {
  vector: unknown;
  /** Qdrant's other spelling of `limit`. */
  top?: number;
}

const path = '/collections/:name/points';
/** The most records that searches which run together may read, unless there is only one of them. */
const waveRows = 2048;

/** The older `search` is a query whose vector may carry its own name. */
function asQuery({ vector, top, ...others }: SearchBody): QueryBody {
  const rest = { ...others, limit: others.limit ?? top };
  if (rest.limit === undefined) throw malformed('a search needs a `limit`.');
  if (!isObject(vector)) return { ...rest, query: { nearest: vector }, using: '' };
  if (typeof vector.name !== 'string' || typeof vector.vector !== 'object') {
    throw malformed('`vector` takes a list of numbers, or an object with `name` and `vector`.');
  }
  return { ...rest, query: { nearest: vector.vector }, using: vector.name };
}

/** Checks every query and then runs them all. */
async function runAll<Body extends QueryBody>(
  name: string,
  bodies: Body[],
  service: Service,
  queryOf: (body: Body) => QueryBody = (body) => body,
): Promise<LateJson[][]> {
  const { batchSearches, batchResults } = serverLimits;
  if (bodies.length > batchSearches) {
    throw new Refusal('too_large', `A batch takes at most ${batchSearches} searches, not ${bodies.length}. Split it.`);
  }
  const served = await service.collections.get(name);
  const searches = await inTurns(mapInSteps(bodies, (body) => readSearch(queryOf(body), served, service)));
  if (searches.reduce((sum, { rows }) => sum + rows, 0) > batchResults) {
    throw new Refusal('too_large', `A batch may ask for at most ${batchResults} points in all. Split it.`);
  }
  await checkResultsSize(searches, served, service.options);
  return inTurns(pickAll(searches, await findAll(searches, served), served));
}

/**
 * Searches that run together share their disk rounds, but they also fill memory and hold the thread together. So a batch
 * runs in waves. The host sees where a wave ends, so that follows from the number of rows alone.
 */
function wavesOf(searches: Search[]): Search[][] {
  const waves: Search[][] = [];
  let rows = Number.POSITIVE_INFINITY;
  for (const search of searches) {
    rows += search.rows;
    if (rows > waveRows) {
      waves.push([]);
      rows = search.rows;
    }
    waves[waves.length - 1].push(search);
  }
  return waves;
}

async function findAll(searches: Search[], served: Served): Promise<Found[]> {
  const errors: unknown[] = [];
  // Replying at the first failure would free a place in the queue while the other searches still ran.
  const start = (search: Search): Promise<unknown> => runSearch(search, served).catch((error) => errors.push(error));
  const found: unknown[] = [];
  for (const wave of wavesOf(searches)) {
    if (found.length > 0) await nextTurn();
    found.push(...(await Promise.all(await inTurns(mapInSteps(wave, start)))));
  }
  if (errors.length === 0) return found as Found[];
  // A missing point is logged as a success. If it hid another error, that gap in the log would give it away.
  throw errors.find((error) => !(error instanceof Refusal && error.reason === 'missing_point')) ?? errors[0];
}

function* pickAll(searches: Search[], found: Found[], served: Served): Steps<LateJson[][]> {
  const results: LateJson[][] = [];
  for (const [index, search] of searches.entries()) results.push(yield* pickPoints(search, found[index], served));
  return results;
}

export const searchRoutes = [
  route<QueryBody>({
    id: 'query_points',
    method: 'POST',
    path: `${path}/query`,
    summary: 'Find the nearest points, with MMR if asked',
    access: 'read',
    body: schemas.query,
    handle: async ({ params, body }, service) => ({ points: (await runAll(params.name, [body], service))[0] }),
  }),
  route<{ searches: QueryBody[] }>({
    id: 'query_batch_points',
    method: 'POST',
    path: `${path}/query/batch`,
    summary: 'Run several queries',
    access: 'read',
    body: schemas.queryBatch,
    handle: async ({ params, body }, service) =>
      (await runAll(params.name, body.searches, service)).map((points) => ({ points })),
  }),
  route<SearchBody>({
    id: 'search_points',
    method: 'POST',
    path: `${path}/search`,
    summary: 'Find the nearest points, in the older form',
    access: 'read',
    body: schemas.search,
    handle: async ({ params, body }, service) => (await runAll(params.name, [body], service, asQuery))[0],
  }),
  route<{ searches: SearchBody[] }>({
    id: 'search_batch_points',
    method: 'POST',
    path: `${path}/search/batch`,
    summary: 'Run several searches',
    access: 'read',
    body: schemas.searchBatch,
    handle: ({ params, body }, service) => runAll(params.name, body.searches, service, asQuery),
  }),
];
