/**
 * A request's points are all read, and held in memory, before its reply begins. So a request is refused at once if they
 * could pass `--max-reply-bytes`. That bound is made of public values only: were it the true size, the refusal would
 * tell the host how many points matched and how large they are.
 *
 * A packed record is seldom near its limit, so a batch may ask for more of them than could fit at their largest. What it
 * finds is then measured. If that is too much, the batch still makes all its reads, and only the client is told.
 */

import type { Served } from '../collections/served-collections.js';
import type { Failures } from '../failures.js';
import { paddedRecordBytes, type ServerOptions } from '../options.js';
import { Refusal } from '../refusal.js';
import { inTurns, mapInSteps } from '../turns.js';
import type { Point } from './parts.js';

/** One call to the library. */
export interface Read {
  rows: number;
  withVector: boolean;
}

const remedy = 'Ask for fewer at a time, leave out their vectors, or raise --max-reply-bytes.';

/** A vector stays as float32 until its place in the reply is reached. */
function mostBytes(reads: Read[], { settings }: Served, recordBytes = settings.maxRecordBytes): number {
  const pointBytes = (withVector: boolean): number => recordBytes + (withVector ? 4 * settings.dimensions : 0);
  return reads.reduce((sum, { rows, withVector }) => sum + rows * pointBytes(withVector), 0);
}

/** The reads of each query count at their largest, and those of all together at a usual size. */
function boundOf(queries: Read[][], served: Served): number {
  const { recordLayout, maxRecordBytes } = served.settings;
  const usualBytes = recordLayout === 'packed' ? Math.min(maxRecordBytes, paddedRecordBytes) : maxRecordBytes;
  return Math.max(mostBytes(queries.flat(), served, usualBytes), ...queries.map((reads) => mostBytes(reads, served)));
}

export function checkReplySize(queries: Read[][], served: Served, { maxReplyBytes }: ServerOptions): void {
  const bytes = boundOf(queries, served);
  if (bytes <= maxReplyBytes) return;
  const what = `The points that this request asks for could take ${bytes} bytes, over the limit of ${maxReplyBytes}.`;
  throw new Refusal('too_large', `${what} ${remedy}`);
}

/** The same for searches and scrolls, which cannot find more points than the collection has room for. */
export async function checkResultsSize(queries: Read[][], served: Served, options: ServerOptions): Promise<void> {
  if (boundOf(queries, served) <= options.maxReplyBytes) return;
  const { capacity } = await served.collection.info();
  const possible = queries.map((reads) => reads.map((read) => ({ ...read, rows: Math.min(read.rows, capacity) })));
  checkReplySize(possible, served, options);
}

/** Adds up what a batch has found, if it could be too much. */
export class ReplyMeter {
  readonly #isNeeded: boolean;
  readonly #limit: number;
  readonly #failures: Failures;
  #bytes = 0;

  constructor(reads: Read[], served: Served, { maxReplyBytes }: ServerOptions, failures: Failures) {
    this.#isNeeded = mostBytes(reads, served) > maxReplyBytes;
    this.#limit = maxReplyBytes;
    this.#failures = failures;
  }

  /** The points, or none once the limit has been passed. */
  async admit(points: Point[]): Promise<Point[]> {
    if (!this.#isNeeded) return points;
    await inTurns(mapInSteps(points, (point) => this.#add(point)));
    if (this.#bytes <= this.#limit) return points;
    this.#failures.add(
      new Refusal('reply_too_large', `The points that were found take over ${this.#limit} bytes. ${remedy}`),
    );
    return [];
  }

  #add({ record, parts }: Point): void {
    for (const held of new Set([record, ...parts])) {
      if (held)
        this.#bytes += JSON.stringify([held.text, held.metadata, held.sparse]).length + (held.vector?.byteLength ?? 0);
    }
  }
}
