/**
 * Runs a query's stages. Thresholds, fusion, MMR and the offset are applied in memory, so that the host cannot see how
 * many points they drop. Inside, a higher score is always better; `shownScore` turns it into Qdrant's.
 */

import type { Filter, RankingOptions } from '../../index.js';
import { shortFloat } from '../../short-float.js';
import { amongPoints } from '../qdrant/filter.js';
import { allOf } from '../qdrant/filter-size.js';
import { type Point, pointOf } from '../qdrant/parts.js';
import { withParts } from '../qdrant/points.js';
import { embed, isDistance } from '../qdrant/spaces.js';
import type { AnyVector, Sparse } from '../qdrant/vectors.js';
import { inTurns } from '../turns.js';
import { type Examples, isOneVector, lookUp } from './examples.js';
import {
  bestOf,
  distinct,
  findByVectors,
  findListed,
  findRandom,
  findSparse,
  holders,
  type Run,
  scored,
  type Wanted,
  withRandomScores,
} from './find.js';
import { madeOfFound } from './found-filters.js';
import { type Fusion, fuse } from './fusion.js';
import { pickDiverse } from './mmr.js';
import { idOrder, inOrder } from './order.js';
import type { Query } from './read-query.js';
import { type ByVectors, isDirect, prefetchedRows, type Stage, sourcePart, stagesOf } from './stage.js';

/** The most rankings that the library fuses in one call. */
const mostFusedRankings = 32;

/** Puts the vectors of the points that a query names in the place of their ids. It comes before `runQuery`. */
export async function lookUpExamples({ root }: Query, { failures }: Run): Promise<void> {
  for (const { ranking } of stagesOf(root)) {
    if (ranking.kind === 'vectors') ranking.examples = await lookUp(ranking.examples, failures);
  }
}

/** The points, best first, before the offset is applied. `narrower` is one more filter. */
export function runQuery({ root, others, view }: Query, run: Run, narrower?: Filter): Promise<Point[]> {
  return runStage(root, allOf(others, narrower), view.vectorsCanComeFrom(sourcePart(root)), run);
}

export function shownScore({ score }: Point, { ranking }: Stage): number {
  if (ranking.kind === 'fusion') return shortFloat(score);
  if (ranking.kind !== 'vectors') return 1;
  return shortFloat(reportsDistance(ranking) ? 0 - score : score);
}

function reportsDistance({ examples }: ByVectors): boolean {
  return isOneVector(examples) && isDistance(examples.space);
}

/** As in Qdrant, a fused score that equals the threshold is kept, and any other that equals it is dropped. */
function passing(points: Point[], { ranking, threshold }: Stage): Point[] {
  if (threshold === undefined || ranking.kind === 'random') return points;
  if (ranking.kind !== 'vectors') return points.filter(({ score }) => shortFloat(score) >= threshold);
  const least = reportsDistance(ranking) ? -threshold : threshold;
  return points.filter(({ score }) => shortFloat(score) > least);
}

/** With `withVector`, the points come with the dense vector of the stage's `sourcePart`. */
async function runStage(stage: Stage, outer: Filter | undefined, withVector: boolean, run: Run): Promise<Point[]> {
  const { ranking, rows } = stage;
  const mmr = ranking.kind === 'vectors' ? ranking.mmr : undefined;
  const wanted = { filter: allOf(outer, stage.filter), rows, withVector: withVector || mmr !== undefined };
  const points = passing(await (stage.prefetch.length === 0 ? find : reorder)(stage, wanted, run), stage);
  if (!mmr) return points;
  const { target, space } = examplesOf(stage);
  return inTurns(pickDiverse(target[0], points, space, mmr));
}

function examplesOf({ ranking }: Stage): Examples<AnyVector> {
  return (ranking as ByVectors).examples as Examples<AnyVector>;
}

async function find(stage: Stage, wanted: Wanted, run: Run): Promise<Point[]> {
  const { ranking } = stage;
  if (ranking.kind === 'vectors') return findByVectors(examplesOf(stage), wanted, run);
  if (ranking.kind === 'random') return findRandom(wanted, run);
  if (ranking.kind !== 'order') return findListed({ orderBy: idOrder(run.served) }, wanted, run);
  return inTurns(inOrder(await findListed({ orderBy: ranking.order.orderBy }, wanted, run), ranking.order, 1));
}

async function prefetched(
  { prefetch }: Stage,
  filter: Filter | undefined,
  withVector: boolean,
  run: Run,
): Promise<Point[][]> {
  const rankings: Point[][] = [];
  for (const inner of prefetch) rankings.push(await runStage(inner, filter, withVector, run));
  return rankings;
}

async function reorder(stage: Stage, wanted: Wanted, run: Run): Promise<Point[]> {
  const { ranking, rows } = stage;
  if (ranking.kind === 'vectors') return rescore(stage, wanted, run);
  if (ranking.kind === 'fusion' && libraryCanFuse(stage, ranking.fusion, run))
    return fuseInLibrary(stage, ranking.fusion, wanted, run);
  const rankings = await prefetched(stage, wanted.filter, wanted.withVector, run);
  if (ranking.kind === 'fusion') return bestOf(await inTurns(fuse(rankings, ranking.fusion)), rows);
  const points = distinct(rankings.flat());
  return bestOf(
    ranking.kind === 'order' ? await inTurns(inOrder(points, ranking.order, 1)) : withRandomScores(points),
    rows,
  );
}

async function rescore(stage: Stage, wanted: Wanted, run: Run): Promise<Point[]> {
  const examples = examplesOf(stage);
  const { space } = examples;
  const isAtHand = !space.sparse && stage.prefetch.every((inner) => sourcePart(inner) === space.part);
  const points = distinct((await prefetched(stage, wanted.filter, isAtHand, run)).flat());
  if (space.sparse) {
    // Only the library knows how rare each index is.
    const ids = points.map(({ id }) => id);
    const filter = madeOfFound(amongPoints(ids, run.served), prefetchedRows(stage) * run.served.spaces.parts);
    return findSparse(examples.target[0] as Sparse, space, { ...wanted, filter }, run);
  }
  const whole = isAtHand ? points : await withParts(points, [space.part], prefetchedRows(stage), run.served);
  return bestOf(await inTurns(scored(whole, examples)), stage.rows);
}

/** The usual hybrid query. The library ranks each prefetch without its records, and fetches only the winners. */
function libraryCanFuse({ prefetch }: Stage, fusion: Fusion, { served }: Run): boolean {
  // Ranks are known only once the shards' answers have been merged.
  if (served.isSharded) return false;
  const isPlain = ({ ranking, prefetch: inner, threshold }: Stage): boolean =>
    inner.length === 0 &&
    threshold === undefined &&
    ranking.kind === 'vectors' &&
    !ranking.mmr &&
    ranking.examples.space.part === 0 &&
    isDirect(ranking.examples, served);
  return (
    prefetch.length <= mostFusedRankings && prefetch.every(isPlain) && !(fusion.method === 'rrf' && fusion.weights)
  );
}

function fuseInLibrary(
  { prefetch }: Stage,
  fusion: Fusion,
  wanted: Wanted,
  { served, failures }: Run,
): Promise<Point[]> {
  const rankingOf = async (stage: Stage): Promise<RankingOptions> => {
    const [{ space, target }, { filter, rows: k }] = [examplesOf(stage), stage];
    if (space.sparse) return { sparse: { [space.name]: target[0] as Sparse }, filter, k };
    const vector = embed(target[0] as Float32Array, space, served.settings, 'query');
    return { vector, filter: allOf(filter, await holders(space, served)), k };
  };
  return failures.attempt(async () => {
    const hits = await served.collection.query({
      rankings: await Promise.all(prefetch.map(rankingOf)),
      fusion: fusion.method === 'rrf' ? { method: 'rrf', rankConstant: fusion.k - 1 } : 'dbsf',
      filter: wanted.filter,
      k: wanted.rows,
      withVector: wanted.withVector,
    });
    return hits.map((hit) => pointOf(hit, 0, hit.score));
  }, []);
}
