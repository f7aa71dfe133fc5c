import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { HashIndex, NOT_FOUND } from '../../search/filter/hash-index.js';

const FIRST_ROOM = 1024;

/** The ids of an import as they arrive, and numbers for the records that bring none. */
export class ImportIds {
  count = 0;
  numbered = 0;
  private readonly catalog: Catalog;
  private readonly firstNumber: number;
  private readonly idHash = new Uint32Array(HASH_WORDS);
  private hashed: string | undefined;
  private words = new Uint32Array(FIRST_ROOM * HASH_WORDS);
  private seen = new HashIndex(FIRST_ROOM);

  constructor(catalog: Catalog, firstNumber: number) {
    this.catalog = catalog;
    this.firstNumber = firstNumber;
  }

  get hashes(): Uint32Array {
    return this.words.subarray(0, this.count * HASH_WORDS);
  }

  /** The next number that is not an id already: a record with no id must never replace one that has. */
  newId(): string {
    for (;;) {
      const id = String(this.firstNumber + this.numbered++);
      const hash = this.hashOf(id);
      if (this.seen.find(hash, 0) === NOT_FOUND && this.catalog.slotOf(hash, 0) === NO_BLOCK) return id;
    }
  }

  add(id: string): void {
    if (this.count * HASH_WORDS === this.words.length) this.grow();
    this.words.set(this.hashOf(id), this.count * HASH_WORDS);
    this.seen.set(this.count++, this.hashOf(id), 0);
  }

  private grow(): void {
    const { words } = this;
    this.seen = HashIndex.of(words, 2 * this.count);
    this.words = new Uint32Array(2 * words.length);
    this.words.set(words);
  }

  private hashOf(id: string): Uint32Array {
    if (id !== this.hashed) this.catalog.hash.into(id, this.idHash, 0);
    this.hashed = id;
    return this.idHash;
  }
}
