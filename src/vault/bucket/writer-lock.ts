// Nothing in a bucket ends with its process, so a new writer never waits for the old one: it fences it.
//
// The writer is whoever made the newest object in `writer/`. It deletes the older ones, and each writer looks at its own
// whenever it commits, so the old one can begin nothing more. That takes the same few requests for any database.
//
// A write that the old writer had already begun may still land. So before the new one relies on the newest manifest, or
// on the end of a log, it takes the next name there itself. The late write either came first and is seen, or finds its
// name taken. Deleting a log frees its names again (SlateDB's RFC 0026 describes that trap), but only after
// `LEAST_KEEP_SECONDS`, and a write that took anywhere near as long looks at the lock once more.
//
// All this holds for an honest store. Against one that lies there is the anchor.
import { randomBytes } from 'node:crypto';
import { OnyxError } from '../../errors.js';
import { allEnded, bestEffort } from '../../promises.js';
import { nameAfter, newestIn, numberedIn } from './countdown.js';
import { RefusedRequest } from './failures.js';
import type { Objects } from './objects.js';
import { LEAST_KEEP_SECONDS } from './options.js';

export const WRITER_FOLDER = 'writer/';
const TOKEN_BYTES = 16;
const SLOW_WRITE_MS = (1000 * LEAST_KEEP_SECONDS) / 2;

export function takenOver(objects: Objects): OnyxError {
  const { location } = objects.requests.address;
  return new OnyxError('LOCKED', `Another process has opened ${location} to write, and has taken over from this one.`);
}

/** One clock stands still while the machine sleeps, and the other can be set back. */
function stopwatch(): () => number {
  const [steady, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - steady, Date.now() - wall);
}

export class WriterLock {
  private lost = false;
  /** Until then, a write follows so closely on the last that no other writer can have opened the database between. */
  private busyUntil = 0;

  private constructor(
    private readonly objects: Objects,
    private readonly key: string,
    private readonly token: Buffer,
  ) {}

  static async take(objects: Objects): Promise<WriterLock> {
    const token = randomBytes(TOKEN_BYTES);
    const name = nameAfter((await newestIn(objects, WRITER_FOLDER))?.name);
    const key = WRITER_FOLDER + name;
    if (!(await objects.put(key, token))) throw takenOver(objects);
    const wasOverwritten = await objects.take(key, token);
    const names = (await numberedIn(objects, WRITER_FOLDER)).map((lock) => lock.name);
    if (names.some((other) => other < name)) throw takenOver(objects);
    if (wasOverwritten || !names.includes(name)) {
      await bestEffort(objects.remove(key));
      const fault = wasOverwritten ? 'ignores If-None-Match' : 'does not list what it has just stored';
      const message = `The store of ${objects.requests.address.location} ${fault}, so it could lose writes. Use another.`;
      throw new OnyxError('IO', message);
    }
    await Promise.all(names.filter((other) => other > name).map((older) => objects.remove(WRITER_FOLDER + older)));
    return new WriterLock(objects, key, token);
  }

  /** Fails as `LOCKED` if another writer had taken over before this call. */
  async confirm(): Promise<void> {
    if (!this.lost && !(await this.objects.readAtOnce(this.key, 0, TOKEN_BYTES)).equals(this.token)) this.lost = true;
    if (this.lost) throw takenOver(this.objects);
  }

  /**
   * Makes a write to a log, and fails unless any later writer is sure to see it. After a pause it looks at the lock
   * first, so that a writer that was fenced meanwhile leaves nothing behind. Under load the two share one round trip.
   * The requests, and their order, are the same either way.
   *
   * Both choices go by when the work before really ended, which paced timing hides. So it then takes no short cut.
   */
  async during(write: () => Promise<void>): Promise<void> {
    const { isPaced } = this.objects.requests;
    const elapsedMs = stopwatch();
    const confirmed = this.confirm();
    if (isPaced || this.lost || performance.now() > this.busyUntil) await confirmed.catch(beforeAnyWrite);
    const begunAt = performance.now();
    await allEnded([write(), confirmed.catch(afterWrite)]);
    if (isPaced || elapsedMs() > SLOW_WRITE_MS) await this.confirm().catch(afterWrite);
    this.busyUntil = performance.now() + 2 * (performance.now() - begunAt);
  }
}

/** Nothing is in doubt yet, so a store that is down for a while need not stop later writes. */
function beforeAnyWrite(error: unknown): never {
  if (!(error instanceof OnyxError) || error.code === 'LOCKED') throw error;
  throw new RefusedRequest(error.code, error.message, { cause: error.cause });
}

function afterWrite(error: unknown): never {
  throw error instanceof RefusedRequest ? new OnyxError(error.code, error.message, { cause: error.cause }) : error;
}
