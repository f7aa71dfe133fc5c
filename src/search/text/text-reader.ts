import type { Breather } from '../../breather.js';
import { HASH_WORDS, type KeyedHash } from '../../crypto/keyed-hash.js';
import type { Language } from './languages.js';
import { RunCache, type TermSink } from './run-cache.js';
import { PIECE_LENGTH, piecesOf, termsOf, tokensOf } from './terms.js';

const LONGEST_REMEMBERED = 48;
const FULL_STOP = '.'.charCodeAt(0);

/** Each ASCII character in lower case, or 0 if it is never part of a token. */
const FOLDED = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code).toLowerCase();
  return tokensOf(`a${character}a`).length === 1 ? character.charCodeAt(0) : 0;
});

/** The run that is being read. It is never held across a pause, so all readers share it. */
const run = new Uint16Array(PIECE_LENGTH);

/**
 * Reads texts as the keys of their terms. A key is 53 bits of a keyed hash, so that it is one plain number, and nobody
 * can craft two terms that share one.
 *
 * Finding, stemming and hashing terms costs far more than a look-up. So a reader first cuts the text into runs, at ASCII
 * spaces and punctuation, and works out each run's keys only once.
 */
export class TextReader {
  private readonly known = new RunCache();
  private readonly digest = new Uint32Array(HASH_WORDS);

  constructor(
    private readonly language: Language,
    private readonly hash: KeyedHash,
    private readonly breather: Breather,
  ) {}

  /** Returns the text's length in words. */
  async read(text: string, sink: TermSink): Promise<number> {
    let length = 0;
    for (const piece of piecesOf(text)) {
      length += this.readPiece(piece, sink);
      const pause = this.breather.breathe();
      if (pause) await pause;
    }
    return length;
  }

  private readPiece(piece: string, sink: TermSink): number {
    let length = 0;
    for (let at = 0, count = 0; at <= piece.length; at++) {
      const code = at < piece.length ? piece.charCodeAt(at) : 0;
      const folded = code < FOLDED.length ? FOLDED[code] : code;
      if (folded !== 0) {
        run[count++] = folded;
      } else if (count > 0) {
        const kept = run[count - 1] === FULL_STOP ? count - 1 : count;
        const words = this.known.replay(run, kept, sink);
        length += words >= 0 ? words : this.learn(piece.slice(at - count, at), kept, sink);
        count = 0;
      }
    }
    return length;
  }

  private learn(text: string, count: number, sink: TermSink): number {
    const keys: number[] = [];
    let words = 0;
    for (const token of tokensOf(text)) {
      const { terms, length } = termsOf(token, this.language);
      for (const term of terms) keys.push(this.keyOf(term));
      words += length;
    }
    for (const key of keys) sink.add(key, 1);
    if (count <= LONGEST_REMEMBERED) this.known.remember(run, count, words, keys);
    return words;
  }

  private keyOf(term: string): number {
    this.hash.into(`term:${term}`, this.digest, 0);
    return (this.digest[0] >>> 11) * 2 ** 32 + this.digest[1];
  }
}
