// A query ranks by each of its signals, fuses the rankings in memory, and makes one fetch. Words and sparse vectors are
// ranked in memory, so the host sees a search for each dense vector, and `k` records read however many were found.

import { allowFor } from '../../clock/costs.js';
import { type OnyxError, quote } from '../../errors.js';
import { allEnded } from '../../promises.js';
import type { Condition } from '../../search/filter/condition.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import { fuse, type Scored } from '../../search/text/fusion.js';
import type { Bitset } from '../../slots/bitset.js';
import { invalid } from '../api/arguments.js';
import type { QueryHit } from '../api/query-types.js';
import type { Settings } from '../schema/settings.js';
import { checkDeclared } from '../schema/sparse.js';
import type { Serving } from '../serving/serving.js';
import type { QueryRequest, Ranking, Signal } from './query-request.js';

function checkIndexed(signal: Signal, { textIndex, sparseVectors }: Settings): void {
  if (signal.kind === 'sparse') checkDeclared([signal.name], sparseVectors, () => 'The query');
  if (signal.kind === 'text' && !textIndex) {
    throw invalid(
      `The query has the text ${quote(signal.text)}, but the collection has no textIndex. Add one with configure.`,
    );
  }
}

async function rankBy(serving: Serving, request: QueryRequest, ranking: Ranking, allowed: Bitset): Promise<Scored> {
  const { signal, k = request.defaultDepth } = ranking;
  const { terms } = serving.resident;
  if (signal.kind !== 'vector') {
    allowFor('wordRanking');
    allowFor('wordSlot', serving.layout.slots);
  }
  if (signal.kind === 'text') return terms.rankText(signal.text, allowed, k);
  if (signal.kind === 'sparse') return terms.rankSparse(signal.name, signal.sparse, allowed, k, request.isWeighed);
  const { index, settings } = serving.layout;
  // At the default depth it works as hard as a search for the query's `k`, and keeps more of the vectors that it reads.
  const effort = ranking.k === undefined ? index.effort(request.k, settings.effort, request.effort) : request.effort;
  const { slots, distances } = await serving.rank({ vector: signal.vector, k, effort }, allowed);
  const best = settings.metric === 'cosine' ? 1 : 0;
  return { slots, scores: distances.map((distance) => best - distance) };
}

/** Those that score at least `minScore`, and no more than `k`. */
function front({ slots, scores }: Scored, minScore: number, k: number = slots.length): Scored {
  let count = 0;
  while (count < Math.min(k, slots.length) && scores[count] >= minScore) count++;
  return { slots: slots.subarray(0, count), scores: scores.subarray(0, count) };
}

function both(one: Condition | undefined, other: Condition): Condition {
  return one ? { kind: 'and', parts: [one, other] } : other;
}

/** The slots that each ranking may return. All come before the first read, so a bad filter ends the query at no telling point. */
async function filterAll(
  { catalog }: Serving,
  { rankings, condition }: QueryRequest,
): Promise<{ allowed: Bitset[]; refusal: OnyxError | undefined }> {
  const shared = await matchingOrRefusal(catalog, condition);
  const allowed: Bitset[] = [];
  let { refusal } = shared;
  for (const { condition: own } of rankings) {
    // One with no filter of its own still asks, so that paced timing allows it as long.
    const found = await matchingOrRefusal(catalog, own && both(condition, own));
    allowed.push((own ? found : shared).matches);
    refusal ??= found.refusal;
  }
  return { allowed, refusal };
}

async function rankAll(serving: Serving, request: QueryRequest, allowed: Bitset[]): Promise<Scored[]> {
  const { rankings } = request;
  const results: Scored[] = [];
  const run = async (isDense: boolean): Promise<void> => {
    for (const [place, ranking] of rankings.entries()) {
      if ((ranking.signal.kind === 'vector') !== isDense) continue;
      results[place] = front(await rankBy(serving, request, ranking, allowed[place]), ranking.minScore);
    }
  };
  // Words are ranked while the disk works. The dense rankings go one by one, so that nothing secret orders their reads.
  await allEnded([run(true), run(false)]);
  return results;
}

export async function query(serving: Serving, request: QueryRequest): Promise<QueryHit[]> {
  const { k, fusing, withVector } = request;
  for (const { signal } of request.rankings) checkIndexed(signal, serving.layout.settings);
  const { allowed, refusal } = await filterAll(serving, request);
  const rankings = await rankAll(serving, request, allowed);
  const { slots, scores } = fusing ? fuse(rankings, fusing, k) : front(rankings[0], Number.NEGATIVE_INFINITY, k);
  const records = await serving.fetchWhole(serving.padded(slots, k), withVector);
  if (refusal) throw refusal;
  return records.flatMap((record, rank) => {
    if (!record) return [];
    const { id, ...contents } = record;
    return [{ id, score: scores[rank], ...contents }];
  });
}
