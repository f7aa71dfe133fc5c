// Deletes replaced files once nobody should be reading them. A bucket has no open handles that would keep them, and the
// writer does not know its replicas, so it goes by the clock.
//
// An empty note in `replaced/` records when a file's time began. If the writer ends first, the next one finds the file
// unlisted, removes it again, and goes on from the note's age. A note by itself deletes nothing.

import { Mutex } from '../../locks.js';
import { bestEffort } from '../../promises.js';
import { framesFolderOf, isLog } from './bucket-log.js';
import { type Listed, NO_BYTES, type Objects } from './objects.js';
import type { WriterLock } from './writer-lock.js';

export const REPLACED_FOLDER = 'replaced/';

export interface DisposalParts {
  objects: Objects;
  lock: WriterLock;
  keepMs: number;
  /** The notes that earlier writers left. */
  notes: Listed[];
  /** Whether this process itself is reading a file. */
  isOpen: (name: string) => boolean;
  onDeleted: (name: string) => void;
}

export class Disposal {
  private readonly notedAt: Map<string, number>;
  /** The files that have been removed but not yet deleted. One without a timer is due. */
  private readonly waiting = new Map<string, NodeJS.Timeout | undefined>();
  private readonly deletions = new Mutex();
  private stopped = false;

  constructor(private readonly parts: DisposalParts) {
    this.notedAt = new Map(parts.notes.map(({ name, ageMs }) => [name, performance.now() - Math.max(0, ageMs)]));
  }

  has(name: string): boolean {
    return this.waiting.has(name);
  }

  async later(name: string): Promise<void> {
    if (this.waiting.has(name)) return;
    const noted = this.notedAt.get(name);
    if (noted === undefined) await this.parts.objects.take(REPLACED_FOLDER + name, NO_BYTES);
    this.notedAt.set(name, noted ?? performance.now());
    const leftMs = this.parts.keepMs - (noted === undefined ? 0 : performance.now() - noted);
    const whenDue = (): void => {
      this.waiting.set(name, undefined);
      this.deleteIfDue(name);
    };
    if (leftMs <= 0) whenDue();
    else if (!this.stopped) this.waiting.set(name, setTimeout(whenDue, leftMs).unref());
  }

  /** It works behind the caller. What fails is left to the next writer. */
  deleteIfDue(name: string): void {
    const isDue = (): boolean => this.waiting.has(name) && !this.waiting.get(name) && !this.parts.isOpen(name);
    if (this.stopped || !isDue()) return;
    void this.deletions.run(() => bestEffort(isDue() ? this.delete(name) : undefined));
  }

  now(name: string): Promise<void> {
    return this.deletions.run(() => this.delete(name));
  }

  /** Finishes the deletions that are due, and begins no more. */
  async stop(): Promise<void> {
    this.stopped = true;
    for (const timer of this.waiting.values()) clearTimeout(timer);
    await this.deletions.run(async () => undefined);
  }

  /** The file itself goes last, so that after a crash it still leads to the rest. */
  private async delete(name: string): Promise<void> {
    const { objects, lock, onDeleted } = this.parts;
    const folder = framesFolderOf(name);
    const frames = isLog(name) ? await objects.list(folder) : [];
    await lock.confirm();
    await objects.removeMany(frames.map((frame) => folder + frame.name).reverse());
    if (this.notedAt.delete(name)) await objects.remove(REPLACED_FOLDER + name);
    await objects.remove(name);
    clearTimeout(this.waiting.get(name));
    this.waiting.delete(name);
    onDeleted(name);
  }
}
