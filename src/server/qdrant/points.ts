/**
 * What the routes about points share: how a point is shown, and how many a request may name or ask for.
 */

import type { PartialRecord } from '../../index.js';
import { serverLimits } from '../options.js';
import { Refusal } from '../refusal.js';
import type { LateJson } from '../reply.js';
import type { Service } from '../route.js';
import type { Served } from '../served-collections.js';
import { readId, showId } from './ids.js';
import { readWithPayload } from './payload.js';
import { readWithVector, showVector } from './vectors.js';

/** The part of a request that says what to return of each point. */
export interface Selection {
  with_payload?: unknown;
  with_vector?: boolean | string[] | null;
  /** Qdrant takes this spelling too. */
  with_vectors?: boolean | string[] | null;
}

export interface PointView {
  withVector: boolean;
  /** With a score, it is one of Qdrant's scored points. */
  show(record: PartialRecord, score?: number): LateJson;
}

export function readSelection(selection: Selection, served: Served, payloadByDefault: boolean): PointView {
  const payloadOf = readWithPayload(selection.with_payload, payloadByDefault);
  const withVector = readWithVector(selection.with_vector ?? selection.with_vectors, served);
  const show: PointView['show'] = (record, score) => () => {
    const payload = JSON.stringify(payloadOf(record));
    const vector = JSON.stringify(withVector && record.vector ? showVector(record.vector, served) : null);
    const ranking = score === undefined ? '' : `,"version":0,"score":${JSON.stringify(score)}`;
    return `{"id":${showId(record.id)},"payload":${payload},"vector":${vector}${ranking}}`;
  };
  return { withVector, show };
}

export function checkBatchSize(size: number): void {
  if (size <= serverLimits.batchPoints) return;
  throw new Refusal('too_large', `A request takes at most ${serverLimits.batchPoints} points, not ${size}. Split it.`);
}

/** Repeated ids are kept. Each id costs one read, so dropping them would show the host that there were repeats. */
export function readIds(ids: unknown[], { state }: Served): string[] {
  checkBatchSize(ids.length);
  return ids.map((id) => readId(id, state));
}

/** A limit after `--max-results`. It never depends on how many points match, since the host sees it. */
export function capLimit(limit: number, { options, monitor }: Service): number {
  if (options.maxResults === undefined || limit <= options.maxResults) return limit;
  monitor.recordCappedLimit();
  return options.maxResults;
}

export function checkRows(rows: number): void {
  if (rows <= serverLimits.results) return;
  throw new Refusal(
    'too_large',
    `\`limit\` and \`offset\` ask for ${rows} points, over the limit of ${serverLimits.results}, and each would be ` +
      'read however few match. Ask for fewer, or start the server with --max-results N to lower every limit to N.',
  );
}

export function missingPoint(id: string): Refusal {
  return new Refusal('missing_point', `Not found: No point with id ${id} found`);
}
