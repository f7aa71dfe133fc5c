/**
 * A request's points are all read, and held in memory, before its reply begins. So a request is refused at once if they
 * could pass `--max-reply-bytes`. The bound is made of public values only: were it the true size, the refusal would
 * tell the host how many points matched and how large they are.
 */

import type { ServerOptions } from '../options.js';
import { Refusal } from '../refusal.js';
import type { Served } from '../served-collections.js';

/** One call to the library. */
export interface Read {
  rows: number;
  withVector: boolean;
}

/** What a vector's number takes in JSON, with its sign and comma, and with room for an exponent. */
const numberBytes = 16;

function mostBytes(reads: Read[], { settings }: Served): number {
  const { maxRecordBytes, dimensions } = settings;
  const pointBytes = (withVector: boolean): number => maxRecordBytes + (withVector ? dimensions * numberBytes : 0);
  return reads.reduce((sum, { rows, withVector }) => sum + rows * pointBytes(withVector), 0);
}

export function checkReplySize(reads: Read[], served: Served, { maxReplyBytes }: ServerOptions): void {
  const bytes = mostBytes(reads, served);
  if (bytes <= maxReplyBytes) return;
  throw new Refusal(
    'too_large',
    `The points that this request asks for could take ${bytes} bytes, over the limit of ${maxReplyBytes}. ` +
      'Ask for fewer at a time, leave out their vectors, or raise --max-reply-bytes.',
  );
}

/** The same for searches and scrolls, which cannot find more points than the collection has room for. */
export async function checkResultsSize(reads: Read[], served: Served, options: ServerOptions): Promise<void> {
  if (mostBytes(reads, served) <= options.maxReplyBytes) return;
  const { capacity } = await served.collection.info();
  const possible = reads.map(({ rows, withVector }) => ({ rows: Math.min(rows, capacity), withVector }));
  checkReplySize(possible, served, options);
}
