import { type Anchor, OnyxError } from '../../index.js';

/**
 * Carries one database's entries from the old key's anchor to the new key's, during a rotation. The old anchor decides;
 * the new one follows, and so is at most one commit behind whenever the process dies. `open` accepts that.
 */
export class MirroredAnchor implements Anchor {
  readonly #source: Anchor;
  readonly #mirror: Anchor;
  readonly #seen = new Set<string>();
  #mirroring = false;

  constructor(source: Anchor, mirror: Anchor) {
    this.#source = source;
    this.#mirror = mirror;
  }

  /** Call it once the old key has opened the database. Before that, the mirror may be the newer of the two. */
  async startMirroring(): Promise<void> {
    this.#mirroring = true;
    for (const name of this.#seen) await this.read(name);
  }

  async read(name: string): Promise<Uint8Array | undefined> {
    const value = (await this.#source.read(name)) ?? undefined;
    if (value !== undefined) await this.#follow(name, value);
    return value;
  }

  async compareAndSwap(name: string, old: Uint8Array | undefined, next: Uint8Array): Promise<boolean> {
    const swapped = await this.#source.compareAndSwap(name, old, next);
    if (swapped) await this.#follow(name, next);
    return swapped;
  }

  async #follow(name: string, value: Uint8Array): Promise<void> {
    this.#seen.add(name);
    if (!this.#mirroring) return;
    const mirrored = (await this.#mirror.read(name)) ?? undefined;
    if (mirrored !== undefined && Buffer.compare(mirrored, value) === 0) return;
    if (!(await this.#mirror.compareAndSwap(name, mirrored, value))) {
      throw new OnyxError('LOCKED', "Another process is changing the new key's anchor. Stop it, and run this again.");
    }
  }
}
