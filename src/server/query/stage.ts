/**
 * A query, once it has been checked, is a tree of stages. A stage without prefetches finds points in the collection. One
 * with prefetches orders anew the points that they found. The tree's shape alone fixes every read, so the host sees the
 * same whatever the vectors, ids and filters are, and however many points match.
 */

import type { Filter } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { serverLimits } from '../options.js';
import type { Read } from '../qdrant/reply-size.js';
import { isNative } from '../qdrant/spaces.js';
import { type Examples, isOneVector, probeCount } from './examples.js';
import type { Fusion } from './fusion.js';
import type { Order } from './order.js';

export interface ByVectors {
  kind: 'vectors';
  examples: Examples;
  /** Set for MMR, which picks this many of the stage's rows. */
  mmr?: { diversity: number; count: number };
}

export type Ranking =
  | ByVectors
  | { kind: 'ids' }
  | { kind: 'random' }
  | { kind: 'order'; order: Order }
  | { kind: 'fusion'; fusion: Fusion };

export interface Stage {
  ranking: Ranking;
  prefetch: Stage[];
  /** It applies to the prefetches too. */
  filter: Filter | undefined;
  /** The most points that it gives. */
  rows: number;
  threshold: number | undefined;
}

/** The collection, and its capacity if it is small. A small collection is in memory, so all of it can be scored. */
export interface Setting {
  served: Served;
  smallCapacity: number | undefined;
}

/** A small collection is scored this many records at a time, between which other requests get their turn. */
export const pageRows = 512;

export function stagesOf(stage: Stage): Stage[] {
  return [stage, ...stage.prefetch.flatMap(stagesOf)];
}

/** Which record of each point a stage has in hand, if that is the same for all. */
export function sourcePart({ ranking, prefetch }: Stage): number | undefined {
  if (ranking.kind === 'vectors') return ranking.examples.space.part;
  const [first = 0, ...others] = prefetch.map((stage) => sourcePart(stage) ?? -1);
  return first >= 0 && others.every((part) => part === first) ? first : undefined;
}

export function prefetchedRows({ prefetch }: Stage): number {
  return prefetch.reduce((sum, { rows }) => sum + rows, 0);
}

/** Whether the library's own ranking is the one that was asked for. */
export function isDirect(examples: Examples, { settings }: Served): boolean {
  return isOneVector(examples) && (examples.space.sparse || isNative(examples.space, settings.metric));
}

/** Any other ranking of a large collection scores this many candidates from near each of its examples. */
export function candidateRows(rows: number): number {
  return Math.min(serverLimits.results, Math.max(100, 4 * rows));
}

/** The records that a stage itself asks the library for, at the most. */
export function readsOf(stage: Stage, { served, smallCapacity }: Setting, withVector: boolean): Read[] {
  const { ranking, rows } = stage;
  if (stage.prefetch.length > 0)
    return ranking.kind === 'vectors' ? [{ rows: prefetchedRows(stage), withVector: true }] : [];
  if (ranking.kind === 'random') return Array(2).fill({ rows, withVector });
  if (ranking.kind !== 'vectors') return [{ rows, withVector }];
  if (isDirect(ranking.examples, served)) return [{ rows, withVector: withVector || ranking.mmr !== undefined }];
  if (smallCapacity !== undefined) return [{ rows, withVector: true }];
  return Array(probeCount(ranking.examples)).fill({ rows: candidateRows(rows), withVector: true });
}
