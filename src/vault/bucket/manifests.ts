// Each switch of the manifest is a new object with the next number. The one before it is then deleted.

import { OnyxError } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import { nameAfter, newestIn, numberedIn } from './countdown.js';
import { type Listed, NO_BYTES, type Objects } from './objects.js';
import { takenOver, type WriterLock } from './writer-lock.js';

export const MANIFEST_FOLDER = 'manifest/';
const MOST_MANIFEST_BYTES = 2 ** 30;
/** Each further try means that a writer has replaced the manifest within one round trip. */
const MOST_TRIES = 32;

export class Manifests {
  /** The newest that this writer has made. */
  private own: string | undefined;
  private attempted: string | undefined;
  private superseded: string[] = [];
  private lastRead: (Listed & { body: Uint8Array }) | undefined;

  constructor(private readonly objects: Objects) {}

  async exists(): Promise<boolean> {
    return (await newestIn(this.objects, MANIFEST_FOLDER)) !== undefined;
  }

  /** A reader that polls may `remember`, and then fetches a manifest only once. */
  async newest(remember: boolean): Promise<Uint8Array | undefined> {
    for (let tries = 0, missing: string | undefined; tries < MOST_TRIES; tries++) {
      const listed = await newestIn(this.objects, MANIFEST_FOLDER);
      if (!listed) return undefined;
      const known = this.lastRead;
      if (remember && known?.name === listed.name && known.tag === listed.tag) return known.body;
      const body = await this.bodyOf(listed);
      if (body.length === listed.bytes) this.lastRead = { ...listed, body };
      // If it is still the newest, it has not been replaced but damaged, which the caller will find.
      if (body.length === listed.bytes || listed.name === missing) return body;
      missing = listed.name;
    }
    throw this.restless();
  }

  /** Writes the newest manifest again under the next number, which an earlier writer then cannot take. */
  async claim(lock: WriterLock): Promise<void> {
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const all = await numberedIn(this.objects, MANIFEST_FOLDER);
      const body = all.length > 0 ? await this.bodyOf(all[0]) : undefined;
      await lock.confirm();
      this.own = undefined;
      if (!body) return;
      const name = nameAfter(all[0].name);
      if (body.length < all[0].bytes || !(await this.objects.put(MANIFEST_FOLDER + name, body))) continue;
      this.own = name;
      // They stay until the key has opened the copy.
      this.superseded = all.map((older) => older.name);
      return;
    }
    throw this.restless();
  }

  async write(manifest: Uint8Array, lock: WriterLock): Promise<void> {
    const name = nameAfter(this.own);
    this.attempted = name;
    if (!(await this.objects.put(MANIFEST_FOLDER + name, manifest))) throw takenOver(this.objects);
    // The name may have been free only because a later writer has deleted it.
    await lock.confirm();
    if (this.own) this.superseded.push(this.own);
    this.own = name;
    await this.removeSuperseded();
  }

  async removeSuperseded(): Promise<void> {
    const names = this.superseded.splice(0);
    await Promise.all(names.map((name) => bestEffort(this.objects.remove(MANIFEST_FOLDER + name))));
  }

  /** Undoes a first `write`, whether or not it got through. */
  async removeFirst(lock: WriterLock): Promise<void> {
    if (this.attempted !== nameAfter(undefined)) return;
    await lock.confirm();
    await this.objects.remove(MANIFEST_FOLDER + this.attempted);
    this.own = undefined;
  }

  private async bodyOf({ name, bytes }: Listed): Promise<Uint8Array> {
    if (bytes <= MOST_MANIFEST_BYTES)
      return bytes > 0 ? this.objects.readAtOnce(MANIFEST_FOLDER + name, 0, bytes) : NO_BYTES;
    const path = this.objects.requests.pathOf(MANIFEST_FOLDER + name);
    throw new OnyxError('CORRUPT', `${path} is too large to be a manifest. Restore a backup.`);
  }

  private restless(): OnyxError {
    const path = this.objects.requests.pathOf(MANIFEST_FOLDER);
    return new OnyxError('IO', `The newest object in ${path} keeps changing, or cannot be read. Check the store.`);
  }
}
