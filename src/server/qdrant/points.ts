/**
 * What the routes about points share: how a point is read and shown, and how many a request may name or ask for.
 */

import type { Served } from '../collections/served-collections.js';
import type { LateJson } from '../http/reply.js';
import type { Service } from '../http/route.js';
import { serverLimits } from '../options.js';
import { Refusal } from '../refusal.js';
import { readId, showId } from './ids.js';
import { type Point, pointOf, recordId, vectorOf } from './parts.js';
import { readWithPayload } from './payload.js';
import type { Read } from './reply-size.js';
import { readWithVector, showVectors, type Vectors } from './vectors.js';

/** The part of a request that says what to return of each point. */
export interface Selection {
  with_payload?: unknown;
  with_vector?: boolean | string[] | null;
  /** Qdrant takes this spelling too. */
  with_vectors?: boolean | string[] | null;
}

export interface PointView {
  /** The parts that hold the vectors that are shown, and whether any of those is a dense one. */
  parts: number[];
  withVector: boolean;
  /** Whether a read of this one part gives all that is shown. */
  isGivenBy(part: number | undefined): boolean;
  /** Whether a read of this part should bring its dense vector, for the reply. */
  vectorsCanComeFrom(part: number | undefined): boolean;
  /** With a score, it is one of Qdrant's scored points. */
  show(point: Point, score?: number): LateJson;
}

export function readSelection(selection: Selection, served: Served, payloadByDefault: boolean): PointView {
  const payloadOf = readWithPayload(selection.with_payload, payloadByDefault, served);
  const spaces = readWithVector(selection.with_vector ?? selection.with_vectors, served);
  const parts = [...new Set(spaces.map(({ part }) => part))];
  const withVector = spaces.some(({ sparse }) => !sparse);
  const isGivenBy: PointView['isGivenBy'] = (source) => parts.every((part) => part === source);
  const vectorsOf = (point: Point): Vectors =>
    new Map(spaces.map((space) => [space, vectorOf(point, space)] as const).filter(([, vector]) => vector)) as Vectors;
  const show: PointView['show'] = (point, score) => () => {
    const payload = JSON.stringify(payloadOf(point.record));
    const vector = JSON.stringify(spaces.length > 0 ? showVectors(vectorsOf(point)) : null);
    const ranking = score === undefined ? '' : `,"version":0,"score":${JSON.stringify(score)}`;
    const order = point.orderValue === undefined ? '' : `,"order_value":${point.orderValue}`;
    return `{"id":${showId(point.id)},"payload":${payload},"vector":${vector}${ranking}${order}}`;
  };
  return { parts, withVector, isGivenBy, vectorsCanComeFrom: (part) => withVector && isGivenBy(part), show };
}

/** What it takes to show so many points. */
export function readOf(points: number, { parts, withVector }: PointView): Read {
  return { rows: points * Math.max(1, parts.length), withVector };
}

/** One call reads all the parts, so they are of one moment. It costs the same for an id that is missing. */
async function readParts(
  ids: string[],
  parts: number[],
  withVector: boolean,
  { collection }: Served,
): Promise<(Point | undefined)[]> {
  const records = await collection.get(
    ids.flatMap((id) => parts.map((part) => recordId(id, part))),
    { withVector },
  );
  return ids.map((_, position) => {
    const first = records[position * parts.length];
    const point = first && pointOf(first, parts[0]);
    if (point)
      for (const [index, part] of parts.entries()) point.parts[part] = records[position * parts.length + index];
    return point;
  });
}

export function getPoints(
  ids: string[],
  { parts, withVector }: PointView,
  served: Served,
): Promise<(Point | undefined)[]> {
  return readParts(ids, parts.length > 0 ? parts : [0], withVector, served);
}

/** Points that were found, with these parts. It reads them for `rows` points, however few there are. */
export async function withParts(points: Point[], parts: number[], rows: number, served: Served): Promise<Point[]> {
  const ids = Array.from({ length: rows }, (_, position) => points.at(position)?.id ?? '0');
  const read = await readParts(ids, parts, true, served);
  return points.map((point, position) => ({ ...point, parts: read[position]?.parts ?? [] }));
}

/** Points that were found by reading the part `source`, with all the vectors that the reply shows. */
export async function withVectorsShown(
  points: Point[],
  view: PointView,
  { source, rows }: { source: number | undefined; rows: number },
  served: Served,
): Promise<Point[]> {
  return view.isGivenBy(source) ? points : withParts(points, view.parts, rows, served);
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

/** A small collection has fewer points than the limit, so there any number can stand for all of them. */
export function checkRows(rows: number, smallCapacity: number | undefined): number {
  if (rows <= serverLimits.results || smallCapacity !== undefined) return Math.min(rows, serverLimits.results);
  throw new Refusal(
    'too_large',
    `\`limit\` and \`offset\` ask for ${rows} points, over the limit of ${serverLimits.results}, and each would be ` +
      'read however few match. Ask for fewer, or start the server with --max-results N to lower every limit to N.',
  );
}

export function missingPoint(id: string): Refusal {
  return new Refusal('missing_point', `Not found: No point with id ${id} found`);
}
