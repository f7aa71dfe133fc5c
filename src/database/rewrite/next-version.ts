import type { ByteSink } from '../../crypto/byte-stream.js';
import type { OnyxError } from '../../errors.js';
import type { Changes } from '../../vault/log/changes.js';
import type { Site } from '../../vault/site.js';
import { type EntryDraft, snapshotPlainBytes, writeSnapshot } from '../../vault/snapshot.js';
import type { Report } from '../api/progress.js';
import { describe } from '../schema/description.js';
import type { Layout } from '../schema/layout.js';
import type { Serving } from '../serving/serving.js';
import type { Rest } from '../stored/scanner.js';
import type { Version } from '../stored/version.js';

/** How long work reports, pauses and stops. */
export interface Supervision {
  report: Report;
  signal?: AbortSignal;
  rest?: Rest;
}

/** Repeats on a new version a commit that the old one has taken meanwhile. Returns its frame, or undefined if it has no room. */
export type Follower = (changes: Changes) => Promise<Changes | undefined>;

/** A new snapshot, durable but not yet committed. */
export interface NextVersion {
  version: Version;
  /** Its own trees, if it has loaded any. */
  serving?: Serving;
  /** Set if it keeps the old version's trees instead. It makes what serves the old version serve this one. */
  takeOver?: (old: Serving) => Serving;
  /** Set if it can catch up with later writes. */
  follow?: Follower;
}

/** The same, with what the deletions and records that it took in have come to. */
export interface Rewritten extends NextVersion {
  deleted: number;
  inserted: number;
  refusal: OnyxError | undefined;
}

/** Writes a layout's snapshot. Progress is in slots, by the share of its bytes that is written. */
export async function writeVersion(
  site: Site,
  { id, name, key, hashKey }: Pick<EntryDraft, 'id' | 'name' | 'key' | 'hashKey'>,
  layout: Layout,
  report: Report,
  fill: (sink: ByteSink) => Promise<void>,
): Promise<Version> {
  const totalBytes = snapshotPlainBytes(layout.geometry);
  let doneBytes = 0;
  const entry = await writeSnapshot(site, { id, name, key, hashKey, ...describe(layout) }, (sink) =>
    fill({
      async write(bytes) {
        await sink.write(bytes);
        doneBytes += bytes.length;
        report('writing', Math.floor((layout.slots * doneBytes) / totalBytes), layout.slots);
      },
    }),
  );
  return { entry, layout, head: entry.logs[0].head };
}
