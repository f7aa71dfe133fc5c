const WORD_BITS = 32;

function bitsIn(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function lowestBit(word: number): number {
  return 31 - Math.clz32(word & -word);
}

/** A set of the numbers below `size`, at one bit each. Number `n` is bit `n % 32` of word `floor(n / 32)`. */
export class Bitset {
  readonly size: number;
  /** The bits past `size` are always zero. */
  readonly words: Uint32Array;

  constructor(size: number, words: Uint32Array = new Uint32Array(Math.ceil(size / WORD_BITS))) {
    this.size = size;
    this.words = words;
  }

  static bytesFor(size: number): number {
    return 4 * Math.ceil(size / WORD_BITS);
  }

  static where(size: number, isMember: (number: number) => boolean): Bitset {
    const set = new Bitset(size);
    for (let number = 0; number < size; number++) if (isMember(number)) set.add(number);
    return set;
  }

  /** The reverse of `bytes`. Bits past `size` are ignored. */
  static fromBytes(size: number, bytes: Uint8Array): Bitset {
    const set = new Bitset(size);
    set.bytes().set(bytes);
    return set.trim();
  }

  /** A view in which number `n` is bit `n % 8` of byte `floor(n / 8)`. */
  bytes(): Uint8Array {
    return new Uint8Array(this.words.buffer, this.words.byteOffset, Math.ceil(this.size / 8));
  }

  /** False for any number past `size`, padding addresses included. */
  has(number: number): boolean {
    return number < this.size && ((this.words[number >>> 5] >>> number) & 1) === 1;
  }

  add(number: number): void {
    this.words[number >>> 5] |= 1 << number;
  }

  delete(number: number): void {
    this.words[number >>> 5] &= ~(1 << number);
  }

  count(): number {
    const { words } = this;
    let count = 0;
    for (let index = 0; index < words.length; index++) count += bitsIn(words[index]);
    return count;
  }

  copy(): Bitset {
    return new Bitset(this.size, this.words.slice());
  }

  intersect({ words: others }: Bitset): this {
    const { words } = this;
    for (let index = 0; index < words.length; index++) words[index] &= others[index];
    return this;
  }

  unite({ words: others }: Bitset): this {
    const { words } = this;
    for (let index = 0; index < words.length; index++) words[index] |= others[index];
    return this;
  }

  invert(): this {
    const { words } = this;
    for (let index = 0; index < words.length; index++) words[index] = ~words[index];
    return this.trim();
  }

  /** The lowest member from `from` on, or `size` if there is none. */
  nextMember(from: number): number {
    return this.next(from, 0);
  }

  /** The lowest number from `from` on that is no member, or `size` if there is none. */
  nextGap(from: number): number {
    return this.next(from, -1);
  }

  *[Symbol.iterator](): Generator<number, void> {
    for (let number = this.nextMember(0); number < this.size; number = this.nextMember(number + 1)) yield number;
  }

  private next(from: number, flip: number): number {
    const { words, size } = this;
    if (from >= size) return size;
    let index = from >>> 5;
    let word = (words[index] ^ flip) & (-1 << from);
    while (word === 0) {
      if (++index === words.length) return size;
      word = words[index] ^ flip;
    }
    return Math.min(size, index * WORD_BITS + lowestBit(word));
  }

  private trim(): this {
    const spare = this.words.length * WORD_BITS - this.size;
    if (spare > 0) this.words[this.words.length - 1] &= -1 >>> spare;
    return this;
  }
}
