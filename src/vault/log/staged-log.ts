import { WriteBrake } from '../custody.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import { frameSecretOf, onListedFile, type Site } from '../site.js';
import { headAfter, sealFrame } from './frame.js';

const FLUSH_BYTES = 4 * 2 ** 20;

/** The log of a snapshot that no manifest lists yet. Nothing depends on it, so many frames share a sync, and no anchor hears. */
export class StagedLog {
  head: LogHead;
  private readonly waiting: Buffer[] = [];
  private writtenBytes: number;

  constructor(
    private readonly site: Site,
    private readonly entry: ManifestEntry,
  ) {
    this.head = entry.logs[0].head;
    this.writtenBytes = this.head.bytes;
  }

  async add(body: Uint8Array[], inserted: number, commit: number = this.head.commit + 1): Promise<void> {
    const fields = { commit, inserted, previous: this.head.hash };
    const { frame, header } = await sealFrame(frameSecretOf(this.site, this.entry), this.site.random, fields, body);
    this.waiting.push(frame);
    this.head = headAfter(this.head, header);
    if (this.head.bytes - this.writtenBytes >= FLUSH_BYTES) await this.flush();
  }

  /** Ends the log with an empty frame whose number is at least `commit`, and returns the entry that lists it all. */
  async finish(commit: number): Promise<ManifestEntry> {
    await this.add([], 0, Math.max(commit, this.head.commit + 1));
    await this.flush();
    return { ...this.entry, logs: [{ ...this.entry.logs[0], head: this.head }] };
  }

  private async flush(): Promise<void> {
    const { file } = this.entry.logs[0];
    const frames = Buffer.concat(this.waiting.splice(0));
    if (frames.length === 0) return;
    // A failure here abandons this log, and need not stop the database's other writes.
    await onListedFile(this.site, file, this.site.storage.append(file, this.writtenBytes, frames, new WriteBrake()));
    this.writtenBytes = this.head.bytes;
  }
}
