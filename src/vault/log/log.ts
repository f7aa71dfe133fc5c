import { AnchorMark } from '../anchor.js';
import type { Custody } from '../custody.js';
import type { LogHead, ManifestEntry } from '../manifest/manifest.js';
import { frameSecretOf, onListedFile, type Site, withListedFile } from '../site.js';
import { headAfter, sealFrame } from './frame.js';
import { LogReader } from './log-reader.js';

/** The writing end of a collection's log. The caller makes one commit at a time. No file stays open between them. */
export class Log {
  head: LogHead;
  private readonly site: Site;
  private readonly custody: Custody;
  private readonly entry: ManifestEntry;
  private readonly mark: AnchorMark;

  private constructor(site: Site, custody: Custody, entry: ManifestEntry, mark: AnchorMark) {
    this.site = site;
    this.custody = custody;
    this.entry = entry;
    this.mark = mark;
    this.head = entry.logs[0].head;
  }

  private static async asRecorded(site: Site, custody: Custody, entry: ManifestEntry): Promise<Log> {
    return new Log(site, custody, entry, await AnchorMark.read(custody.anchor, `${site.databaseId}/${entry.id}`));
  }

  /** Finds the log's end, holds it against the anchor, and drops a torn last frame. */
  static async open(site: Site, custody: Custody, entry: ManifestEntry): Promise<Log> {
    const log = await Log.asRecorded(site, custody, entry);
    await log.recover();
    await log.meetAnchor();
    return log;
  }

  /**
   * The log of a snapshot that the manifest has just committed. It moves the anchor on from where the log that it
   * replaces left it, so that it cannot undo what another copy of the database has committed.
   */
  static async start(site: Site, custody: Custody, entry: ManifestEntry, replaced: Log | undefined): Promise<Log> {
    const log = replaced ? new Log(site, custody, entry, replaced.mark) : await Log.asRecorded(site, custody, entry);
    await log.mark.moveTo(log.head);
    return log;
  }

  /** Fails if another copy of the database has committed to this collection. */
  confirmHead(): Promise<void> {
    return this.mark.confirm();
  }

  /** Whether the anchor vouches that a clean close sealed the trees at this very head. */
  get sealed(): boolean {
    return this.mark.sealed;
  }

  async markSealed(): Promise<void> {
    // A writer that has been fenced must not move the anchor under its successor.
    await this.site.storage.confirmLock?.();
    await this.mark.moveTo(this.head, true);
  }

  /** Commits one frame: sync, swap, and only then return. */
  async append(body: Uint8Array[] = [], inserted = 0, commit: number = this.head.commit + 1): Promise<void> {
    const { brake } = this.custody;
    brake.check();
    const fields = { commit, inserted, previous: this.head.hash };
    const { frame, header } = await sealFrame(frameSecretOf(this.site, this.entry), this.site.random, fields, body);
    const { file } = this.entry.logs[0];
    await onListedFile(this.site, file, this.site.storage.append(file, this.head.bytes, frame, brake));
    const head = headAfter(this.head, header);
    await brake.guard(() => this.mark.moveTo(head));
    this.head = head;
  }

  private async recover(): Promise<void> {
    const { site, entry, custody } = this;
    const name = entry.logs[0].file;
    const recorded = this.head;
    const fileBytes = await withListedFile(site, name, async ({ file, path }) => {
      const size = await file.size();
      const reader = new LogReader({ file, path, secret: frameSecretOf(site, entry) }, recorded, size);
      if (size < recorded.bytes) throw reader.damaged();
      while (await reader.next());
      this.head = reader.head;
      if (size === this.head.bytes) return size;
      await reader.requireNoLaterFrame();
      // The anchor heard of the unreadable frame, so it was whole once.
      if (this.mark.standingOf(this.head) === 'behind' && !custody.acceptRollback) throw reader.damaged();
      return size;
    });
    if (fileBytes === recorded.bytes) return;
    // A killed process may have left its last frame unsynced, and nothing may be built on that.
    await onListedFile(site, name, site.storage.cut(name, this.head.bytes, custody.brake));
    if (fileBytes > this.head.bytes) {
      const message = `Dropped ${fileBytes - this.head.bytes} bytes of an unfinished write from ${name}.`;
      custody.notify({ code: 'TORN_WRITE_DROPPED', message });
    }
  }

  private async meetAnchor(): Promise<void> {
    const standing = this.mark.standingOf(this.head);
    if (standing === 'same') return;
    if (standing !== 'behind') return this.mark.moveTo(this.head);
    const { file } = this.entry.logs[0];
    if (!this.custody.acceptRollback) throw this.mark.refusalOf(file, this.head);
    await this.append([], 0, this.mark.commitAfterRollback);
    this.custody.notify({ code: 'ROLLBACK_ACCEPTED', message: `Accepted an older ${file}.` });
  }
}
