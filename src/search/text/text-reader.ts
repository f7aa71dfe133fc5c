import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import type { Pacer } from '../../pacer.js';
import type { Language } from './languages.js';
import { piecesOf, termsOf, tokensOf } from './terms.js';

const MOST_REMEMBERED = 2 ** 17;
const LONGEST_REMEMBERED = 40;

/** Takes the terms of one record or query. A term that comes again adds to its weight. */
export interface TermSink {
  add(key: number, weight: number): void;
}

/**
 * Reads texts as the keys of their terms. A key is 53 bits of a keyed hash, so that it is one plain number, and nobody
 * can craft two terms that share one. Stemming and hashing cost far more than a look-up, so a reader remembers tokens.
 */
export class TextReader {
  /** For each token, what it adds to the length, and then its keys. */
  private readonly known = new Map<string, number[]>();
  private readonly digest = new Uint32Array(HASH_WORDS);

  constructor(
    private readonly language: Language,
    private readonly hash: KeyedHash,
    private readonly pacer: Pacer,
  ) {}

  /** Returns the text's length in words. */
  async read(text: string, sink: TermSink): Promise<number> {
    let length = 0;
    for (const piece of piecesOf(text)) {
      length += this.readPiece(piece, sink);
      const pause = this.pacer.breathe();
      if (pause) await pause;
    }
    return length;
  }

  private readPiece(piece: string, sink: TermSink): number {
    let length = 0;
    for (const token of tokensOf(piece)) {
      const entry = this.known.get(token) ?? this.learn(token);
      length += entry[0];
      for (let index = 1; index < entry.length; index++) sink.add(entry[index], 1);
    }
    return length;
  }

  private learn(token: string): number[] {
    const { terms, length } = termsOf(token, this.language);
    const entry = [length].concat(terms.map((term) => this.keyOf(term)));
    if (this.known.size === MOST_REMEMBERED) this.known.clear();
    if (token.length <= LONGEST_REMEMBERED) this.known.set(token, entry);
    return entry;
  }

  private keyOf(term: string): number {
    this.hash.into(`term:${term}`, this.digest, 0);
    return (this.digest[0] >>> 11) * 2 ** 32 + this.digest[1];
  }
}
