import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { HashIndex, NOT_FOUND } from '../../search/filter/hash-index.js';
import { GrowingWords } from '../../slots/growing-words.js';

const FIRST_ROOM = 1024;

/** The ids of an import as they arrive, and numbers for the records that bring none. */
export class ImportIds {
  count = 0;
  private readonly all = new GrowingWords();
  private readonly idHash = new Uint32Array(HASH_WORDS);
  private hashed: string | undefined;
  private numbered: string | undefined;
  /** The ids that were given, which a number must not repeat. Most imports give all or none, and never need it. */
  private given: { index: HashIndex; count: number } | undefined;

  constructor(
    private readonly catalog: Catalog,
    public nextId: number,
  ) {}

  get hashes(): Uint32Array {
    return this.all.words;
  }

  /** The next number that is not an id already: a record with no id must never replace one that has. */
  newId(): string {
    this.given ??= { index: HashIndex.of(this.hashes, this.count + FIRST_ROOM), count: this.count };
    for (;;) {
      this.numbered = String(this.nextId++);
      const hash = this.hashOf(this.numbered);
      if (this.given.index.find(hash, 0) === NOT_FOUND && this.catalog.slotOf(hash, 0) === NO_BLOCK)
        return this.numbered;
    }
  }

  add(id: string): void {
    const hash = this.hashOf(id);
    for (let word = 0; word < HASH_WORDS; word++) this.all.push(hash[word]);
    this.count++;
    if (!this.given || id === this.numbered) return;
    if (this.given.count < this.given.index.hashes.rows) this.given.index.set(this.given.count++, hash, 0);
    else this.given = { index: HashIndex.of(this.hashes, 2 * this.count), count: this.count };
  }

  private hashOf(id: string): Uint32Array {
    if (id !== this.hashed) this.catalog.hash.into(id, this.idHash, 0);
    this.hashed = id;
    return this.idHash;
  }
}
