import { HASH_WORDS } from '../../crypto/keyed-hash.js';

export const NOT_FOUND = -1;
const TABLE_SLACK = 1.2;

/** Finds the position at which a keyed hash was stored, with no object per entry. A position is set once. */
export class HashIndex {
  readonly hashes: Uint32Array;
  /** Open addressing. A cell holds a position plus one, or 0. */
  readonly table: Uint32Array;

  constructor(positions: number) {
    this.hashes = new Uint32Array(positions * HASH_WORDS);
    this.table = new Uint32Array(Math.floor(positions * TABLE_SLACK) + 1);
  }

  static bytesFor(positions: number): number {
    return 4 * (positions * HASH_WORDS + Math.floor(positions * TABLE_SLACK) + 1);
  }

  /** An index in which each of the hashes is found at its last position. */
  static of(hashes: Uint32Array, positions: number = hashes.length / HASH_WORDS): HashIndex {
    const index = new HashIndex(positions);
    for (let at = 0; at < hashes.length; at += HASH_WORDS) index.set(at / HASH_WORDS, hashes, at);
    return index;
  }

  /** Stores the hash at `words[at]`. From now on it is found at this position, not at any earlier one. */
  set(position: number, words: Uint32Array, at: number): void {
    this.table[this.cellOf(words, at)] = position + 1;
    for (let word = 0; word < HASH_WORDS; word++) this.hashes[position * HASH_WORDS + word] = words[at + word];
  }

  find(words: Uint32Array, at: number): number {
    return this.table[this.cellOf(words, at)] - 1;
  }

  private cellOf(words: Uint32Array, at: number): number {
    const { hashes, table } = this;
    const first = words[at];
    for (let cell = Math.floor((first / 2 ** 32) * table.length); ; cell = cell + 1 === table.length ? 0 : cell + 1) {
      if (table[cell] === 0) return cell;
      const stored = (table[cell] - 1) * HASH_WORDS;
      if (hashes[stored] === first && hashes[stored + 1] === words[at + 1] && hashes[stored + 2] === words[at + 2]) {
        return cell;
      }
    }
  }
}
