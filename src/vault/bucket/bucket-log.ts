// A log in a bucket: the object that `create` made, and then one object for each append, in a folder of its own.

import { OnyxError } from '../../errors.js';
import { Mutex } from '../../locks.js';
import { allEnded, bestEffort } from '../../promises.js';
import { LogIndex, type Piece } from './log-index.js';
import { NO_BYTES, type Objects } from './objects.js';
import { takenOver, type WriterLock } from './writer-lock.js';

export const FRAMES_FOLDER = 'frames/';
/** The old writer can get in the way once, and so can a lost reply. */
const MOST_CLAIMS = 16;

export function isLog(name: string): boolean {
  return name.endsWith('.log');
}

export function framesFolderOf(name: string): string {
  return `${FRAMES_FOLDER}${name}/`;
}

export class BucketLog {
  private readonly folder: string;
  private readonly listings = new Mutex();
  private readonly index: LogIndex;
  /** The lock under which the end was made final. From then on, only this process adds to the log. */
  private owner: WriterLock | undefined;

  /** `maker` is given for a log that has just been made under that lock. */
  constructor(
    private readonly objects: Objects,
    name: string,
    readonly baseBytes: number,
    maker?: WriterLock,
  ) {
    this.folder = framesFolderOf(name);
    this.index = new LogIndex(this.folder, { key: name, start: 0, bytes: baseBytes });
    this.owner = maker;
  }

  get pieces(): readonly Piece[] {
    return this.index.pieces;
  }

  /** Learns what has been added. */
  async follow(lock: WriterLock | undefined): Promise<void> {
    if (!lock || this.owner !== lock) await this.listings.run(() => this.listNew());
  }

  /** Learns where the log ends, and takes the name there, so that no earlier writer can add to it. */
  claim(lock: WriterLock): Promise<void> {
    return this.listings.run(async () => {
      for (let tries = 0; this.owner !== lock; tries++) {
        if (tries === MOST_CLAIMS) throw takenOver(this.objects);
        await this.listNew();
        // In this order, a writer that is itself outdated can only take a name that its successor would want for a fence.
        await lock.confirm();
        const name = this.index.nameAt(this.index.end);
        if (!(await this.objects.take(this.folder + name, NO_BYTES))) continue;
        this.index.add({ name, bytes: 0 });
        this.owner = lock;
      }
    });
  }

  async append(offset: number, frames: Uint8Array, lock: WriterLock): Promise<void> {
    if (offset !== this.index.end) throw takenOver(this.objects);
    await lock.during(async () => {
      const due = this.index.dueBundle();
      const storing = this.store(offset, frames);
      // It is only a copy, so its failure changes nothing.
      await allEnded([storing, bestEffort(due && this.bundle(due.name, due.pieces))]);
    });
  }

  /** Deletes nothing, so that no name is ever used twice. */
  async cut(bytes: number, lock: WriterLock): Promise<void> {
    if (bytes >= this.index.end) return;
    await lock.confirm();
    // The fence that cuts must come after every frame in the order of names.
    if (!this.index.isTurnEmpty) await this.store(this.index.end, NO_BYTES);
    await this.store(bytes, NO_BYTES);
  }

  private async store(offset: number, body: Uint8Array): Promise<void> {
    const name = this.index.nameAt(offset);
    if (!(await this.objects.put(this.folder + name, body))) throw takenOver(this.objects);
    this.index.add({ name, bytes: body.length });
  }

  /** The frames are read back, since keeping them in memory would cost megabytes for each of many collections. */
  private async bundle(name: string, pieces: Piece[]): Promise<void> {
    const bodies = await Promise.all(pieces.map(({ key, bytes }) => this.objects.read(key, 0, bytes)));
    if (bodies.some((body, position) => body.length !== pieces[position].bytes)) return;
    const body = Buffer.concat(bodies);
    if (await this.objects.put(this.folder + name, body)) this.index.add({ name, bytes: body.length });
  }

  /** A listing is not of one moment, so it may show a frame without the one before. A second one then has both. */
  private async listNew(): Promise<void> {
    for (let tries = 0; tries < 2; tries++) {
      const after = this.index.lastName;
      const listed = await this.objects.list(this.folder, { after });
      if (listed.every((object) => this.index.add(object))) return;
    }
    const path = this.objects.requests.pathOf(this.folder);
    throw new OnyxError('CORRUPT', `${path} lacks the frame at byte ${this.index.end}. Restore a backup.`);
  }
}
