// Some frames of a log, in a row. A frame can be authentic and still not count: a writer may have been deposed, or have
// died, between its sync and its swap. So a replica first walks the chain to the commit that the anchor names, and only
// then uses any of it.
import type { CommitId } from '../anchor.js';
import { type Changes, decodeChanges } from '../log/changes.js';
import { LogReader } from '../log/log-reader.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import { frameSecretOf, type OpenFile, type Site, withListedFile } from '../site.js';
import { arraysOf } from '../snapshot.js';
import { heldBack } from './manifest-follower.js';

/** Frames beyond this are read a second time when they are used. */
const MOST_KEPT_BYTES = 32 * 2 ** 20;

/** A log, and its file if that is being held open. */
export interface LogPlace {
  site: Site;
  entry: ManifestEntry;
  held?: OpenFile;
}

export class Stretch {
  private readonly heads: LogHead[] = [];
  private readonly bodies: Buffer[] = [];

  private constructor(
    private readonly place: LogPlace,
    readonly start: LogHead,
  ) {}

  /** From `start` to the commit `goal`, or without one to where the log ends. */
  static async walk(place: LogPlace, start: LogHead, goal: CommitId | undefined): Promise<Stretch> {
    const stretch = new Stretch(place, start);
    if (goal?.hash === start.hash) return stretch;
    await stretch.withLog(async (log) => {
      const size = await log.file.size();
      const reader = stretch.readerOf(log, start, size);
      await stretch.gather(reader, goal?.commit ?? Number.POSITIVE_INFINITY);
      if (goal?.hash === reader.head.hash) return;
      await reader.requireNoLaterFrame();
      if (goal) throw heldBack(`${log.path} does not lead to commit ${goal.commit}, which has been acknowledged.`);
      if (size < start.bytes) throw reader.damaged();
    });
    return stretch;
  }

  get end(): LogHead {
    return this.heads.at(-1) ?? this.start;
  }

  /** Shows `visit` each commit, and the head after it. */
  async replay(visit: (changes: Changes, head: LogHead) => Promise<void>): Promise<void> {
    const { heads, bodies } = this;
    const arrays = arraysOf(this.place.entry);
    for (const [position, body] of bodies.entries()) await visit(decodeChanges(body, arrays), heads[position]);
    if (bodies.length === heads.length) return;
    await this.withLog(async (log) => {
      const reader = this.readerOf(log, heads[bodies.length - 1] ?? this.start, this.end.bytes);
      for (const head of heads.slice(bodies.length)) {
        const body = await reader.next();
        if (!body || reader.head.hash !== head.hash) throw reader.damaged();
        await visit(decodeChanges(body, arrays), head);
      }
    });
  }

  private async gather(reader: LogReader, lastCommit: number): Promise<void> {
    while (reader.head.commit < lastCommit) {
      const body = await reader.next();
      if (!body) return;
      this.heads.push(reader.head);
      if (reader.head.bytes - this.start.bytes <= MOST_KEPT_BYTES) this.bodies.push(body);
    }
  }

  private readerOf(log: OpenFile, from: LogHead, endBytes: number): LogReader {
    return new LogReader({ ...log, secret: frameSecretOf(this.place.site, this.place.entry) }, from, endBytes);
  }

  private withLog(use: (log: OpenFile) => Promise<void>): Promise<void> {
    const { site, entry, held } = this.place;
    return held ? use(held) : withListedFile(site, entry.logs[0].file, use);
  }
}
