import type { Collection } from '../../index.js';
import { Gate } from '../../locks.js';
import { barePoints } from '../qdrant/parts.js';

/** What the requests on one collection share in memory. It outlasts a change of the collection's settings. */
export class SharedState {
  readonly collection: Collection;
  readonly #writes = new Gate(undefined);
  #hasBarePoints: boolean | undefined;
  #isLarge = false;

  constructor(collection: Collection) {
    this.collection = collection;
  }

  /** Runs a write beside other writes, with which it may share a sync. */
  write<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#writes.shared(work);
  }

  /** Runs a write that first reads, with no other write in between. */
  writeAlone<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#writes.exclusive(work);
  }

  noteBarePoint(): void {
    this.#hasBarePoints = true;
  }

  /** Another process has written. */
  noteUnseenWrites(): void {
    this.#hasBarePoints ||= undefined;
  }

  /** Whether some point may lack its dense vector. In most collections none does, and a search then needs no filter. */
  async mayHaveBarePoints(): Promise<boolean> {
    if (this.#hasBarePoints === undefined) {
      const count = await this.collection.count(barePoints);
      this.#hasBarePoints ||= count > 0;
    }
    return this.#hasBarePoints;
  }

  /** The capacity of a collection that is held in memory, or undefined for one on disk. Both facts are public. */
  async smallCapacity(): Promise<number | undefined> {
    if (this.#isLarge) return undefined;
    const { mode, capacity } = await this.collection.info();
    this.#isLarge = mode !== 'small';
    return this.#isLarge ? undefined : capacity;
  }
}
