// Finds the few records that may have a value, so that a filter on one tenant need not read every outline.
//
// Each slot has a Bloom filter of 256 bits, in which each of its scalars sets 8, chosen by the scalar and its key. The
// filters are stored bit by bit: one plane holds the same bit of every slot. So a look-up intersects 8 planes, and reads
// one byte for each slot, where an outline has a hundred. Unlike a list for each value, this has a public size, and a
// deleted record leaves nothing behind. It can only err by naming too many slots, and each one is then tested exactly.
import { Bitset } from '../../../slots/bitset.js';
import { PagedArray } from '../../../slots/paged-array.js';
import type { Sweep } from '../sweep.js';
import { contentOf, endOf, identityEndOf, Kind } from './nodes.js';

const PLANES = 256;
const PROBES = 8;
const FNV_PRIME = 0x01000193;
const [DOT, HYPHEN, COLON, OPENING_BRACE, CLOSING_BRACE] = Buffer.from('.-:{}');
const SMALL_LETTER_BIT = 0x20;
const URN_PREFIX_BYTES = 'urn:uuid:'.length;
const URN_BYTES = URN_PREFIX_BYTES + 36;

/** The finalizer of MurmurHash3. */
function mixed(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** Only what follows a key's last dot counts, since `a.b` names both a nested `b` and a key "a.b". */
function hashOfKey(bytes: Buffer, key: number, seed: number): number {
  let hash = seed;
  for (let at = contentOf(bytes, key), end = endOf(bytes, key); at < end; at++) {
    hash = bytes[at] === DOT ? seed : Math.imul(hash ^ bytes[at], FNV_PRIME);
  }
  return hash;
}

/** All spellings of a UUID hash alike, since a filter may ask for any of them. */
function hashOfScalar(bytes: Buffer, scalar: number, keyHash: number): number {
  const isText = bytes[scalar] === Kind.string;
  const end = identityEndOf(bytes, scalar);
  let at = contentOf(bytes, scalar);
  if (isText && end - at === URN_BYTES && bytes[at + URN_PREFIX_BYTES - 1] === COLON) at += URN_PREFIX_BYTES;
  let hash = mixed(keyHash + bytes[scalar]);
  for (; at < end; at++) {
    const byte = bytes[at];
    if (isText && (byte === HYPHEN || byte === OPENING_BRACE || byte === CLOSING_BRACE)) continue;
    hash = Math.imul(hash ^ (isText ? byte | SMALL_LETTER_BIT : byte), FNV_PRIME);
  }
  return hash;
}

/** One of the 8 planes of a scalar. */
function planeOf(hash: number, probe: number): number {
  return mixed(hash + Math.imul(probe, 0x9e3779b9)) >>> 24;
}

export class Signatures {
  private readonly planes: PagedArray<Uint32Array>;

  /** A secret `seed` keeps anyone from choosing values that look like another's. */
  constructor(
    private readonly slots: number,
    private readonly seed: number,
  ) {
    this.planes = new PagedArray(Uint32Array, PLANES, Bitset.bytesFor(slots) / 4);
  }

  static bytesFor(slots: number): number {
    return PLANES * Bitset.bytesFor(slots);
  }

  /** Sets the bits of every scalar in a node, or clears them. */
  mark(slot: number, bytes: Buffer, node: number, isSet: boolean, keyHash: number = this.seed): void {
    const kind = bytes[node];
    if (kind >= Kind.list) {
      for (let at = contentOf(bytes, node), end = endOf(bytes, node); at < end; at = endOf(bytes, at)) {
        const hash = kind === Kind.object ? hashOfKey(bytes, at, this.seed) : keyHash;
        if (kind === Kind.object) at = endOf(bytes, at);
        this.mark(slot, bytes, at, isSet, hash);
      }
      return;
    }
    const hash = hashOfScalar(bytes, node, keyHash);
    for (let probe = 0; probe < PROBES; probe++) {
      const plane = planeOf(hash, probe);
      const page = this.planes.pageOf(plane);
      const word = this.planes.startOf(plane) + (slot >>> 5);
      page[word] = isSet ? page[word] | (1 << slot) : page[word] & ~(1 << slot);
    }
  }

  /** A new set, with every slot that has one of the scalars under this key, and a few more. Each is given as a node. */
  async candidates(key: Buffer, scalars: Buffer[], sweep: Sweep): Promise<Bitset> {
    const found = new Bitset(this.slots);
    for (const scalar of scalars) {
      const hash = hashOfScalar(scalar, 0, hashOfKey(key, 0, this.seed));
      const planes = Array.from({ length: PROBES }, (_, probe) => this.planes.row(planeOf(hash, probe)));
      await sweep.forEachPage(this.slots, (first, end) => addCommon(found.words, planes, first / 32, end / 32));
    }
    return found;
  }

  state(): ArrayBufferView[] {
    return this.planes.pages;
  }
}

function addCommon(into: Uint32Array, [a, b, c, d, e, f, g, h]: Uint32Array[], first: number, end: number): void {
  for (let word = first, last = Math.ceil(end); word < last; word++) {
    into[word] |= a[word] & b[word] & c[word] & d[word] & e[word] & f[word] & g[word] & h[word];
  }
}
