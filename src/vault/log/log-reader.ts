import { readFully } from '../../disk/transfer.js';
import { OnyxError } from '../../errors.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import { frameSecretOf, type OpenFile, type Site } from '../site.js';
import { arraysOf } from '../snapshot.js';
import type { StoredFile } from '../storage.js';
import { type Changes, decodeChanges } from './changes.js';
import { FRAME_STEP, type FrameSecret, headAfter, openFrameBody, openFrameHeader } from './frame.js';

const READ_AHEAD_BYTES = 1024 * 1024;

/** Walks a log's chain of frames, from a head up to a given length. */
export class LogReader {
  head: LogHead;
  private readonly file: StoredFile;
  private readonly path: string;
  private readonly secret: FrameSecret;
  private readonly endBytes: number;
  private window = Buffer.alloc(0);
  private windowOffset = 0;

  constructor(place: { file: StoredFile; path: string; secret: FrameSecret }, from: LogHead, endBytes: number) {
    this.file = place.file;
    this.path = place.path;
    this.secret = place.secret;
    this.head = from;
    this.endBytes = endBytes;
  }

  /** The next frame's body, or undefined where the log ends or stops being readable. */
  async next(): Promise<Buffer | undefined> {
    const page = await this.bytesAt(this.head.bytes, FRAME_STEP);
    const header = page && openFrameHeader(this.secret, page);
    if (!header) return undefined;
    // No crash moves a whole frame, so one that is authentic but out of place is the host's doing.
    if (header.previous !== this.head.hash || header.commit <= this.head.commit) throw this.damaged();
    const frame = await this.bytesAt(this.head.bytes, header.frameBytes);
    const body = frame && openFrameBody(header, frame);
    if (body) this.head = headAfter(this.head, header);
    return body;
  }

  /** Only the last frame can be torn: a good header further on means that the unreadable one had been synced. */
  async requireNoLaterFrame(): Promise<void> {
    for (let offset = this.head.bytes + FRAME_STEP; ; offset += FRAME_STEP) {
      const page = await this.bytesAt(offset, FRAME_STEP);
      if (!page) return;
      if (openFrameHeader(this.secret, page)) throw this.damaged();
    }
  }

  damaged(): OnyxError {
    return new OnyxError('CORRUPT', `${this.path} is damaged or cut at byte ${this.head.bytes}. Restore a backup.`);
  }

  private async bytesAt(offset: number, length: number): Promise<Buffer | undefined> {
    if (offset + length > this.endBytes) return undefined;
    if (offset < this.windowOffset || offset + length > this.windowOffset + this.window.length) {
      const window = Buffer.allocUnsafeSlow(Math.min(Math.max(length, READ_AHEAD_BYTES), this.endBytes - offset));
      if (!(await readFully(this.file, window, offset))) return undefined;
      this.window = window;
      this.windowOffset = offset;
    }
    return this.window.subarray(offset - this.windowOffset, offset - this.windowOffset + length);
  }
}

/** The commits after one head of a log, up to a later one. */
export async function* commitsBetween(
  { site, entry, log }: { site: Site; entry: ManifestEntry; log: OpenFile },
  from: LogHead,
  to: LogHead,
): AsyncGenerator<Changes, void> {
  const arrays = arraysOf(entry);
  const reader = new LogReader({ ...log, secret: frameSecretOf(site, entry) }, from, to.bytes);
  for (let body = await reader.next(); body; body = await reader.next()) yield decodeChanges(body, arrays);
  if (reader.head.hash !== to.hash) throw reader.damaged();
}
