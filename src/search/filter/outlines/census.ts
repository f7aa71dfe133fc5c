// The different values that some records have at one path, and who has each. Facets and groups are made from it.
import { randomInt } from 'node:crypto';
import type { Bitset } from '../../../slots/bitset.js';
import { FirstFew } from '../first-few.js';
import { valuesAt } from '../path.js';
import { Sweep } from '../sweep.js';
import {
  areEqual,
  contentOf,
  fingerprintOf,
  identityEndOf,
  isString,
  Kind,
  metadataOf,
  numberOf,
  textOf,
} from './nodes.js';
import type { Outlines } from './outlines.js';
import { orAnElement } from './test-compiler.js';

/** One large map would hold the event loop each time that it grew. */
const MAPS = 256;
const TYPES = ['boolean', 'number', 'string'];

export type Value = string | number | boolean;

/** One value. It points into an outline, so it is valid until the next write. */
export interface Tallied {
  bytes: Buffer;
  at: number;
  /** How many records have it, and the last of them. */
  count: number;
  slot: number;
  /** Values are numbered from 0, as they are first met. */
  number: number;
  sameFingerprint: Tallied | undefined;
}

/** Undefined for a long string, which only a record that has it can tell. */
function keptValueOf({ bytes, at }: Tallied): Value | undefined {
  if (isString(bytes, at)) return bytes[at] === Kind.hashed ? undefined : textOf(bytes, at);
  return bytes[at] <= Kind.true ? bytes[at] === Kind.true : numberOf(bytes, at);
}

interface Ranked {
  value: Tallied;
  type: number;
  key: Value;
}

/** Booleans come first, then numbers, then strings, and last the long strings, by their hashes. */
function rankedOf(value: Tallied): Ranked {
  const { bytes, at } = value;
  const key = keptValueOf(value) ?? bytes.toString('hex', contentOf(bytes, at), identityEndOf(bytes, at));
  return { value, key, type: bytes[at] === Kind.hashed ? TYPES.length : TYPES.indexOf(typeof key) };
}

function byCountAndValue(left: Ranked, right: Ranked): number {
  const byValue = left.key < right.key ? -1 : Number(left.key > right.key);
  return right.value.count - left.value.count || left.type - right.type || byValue;
}

export class Census {
  readonly values: Tallied[] = [];
  private readonly maps = Array.from({ length: MAPS }, () => new Map<number, Tallied>());
  private readonly seed = randomInt(2 ** 31);
  private readonly outlines: Outlines;
  private readonly field: string;

  constructor(outlines: Outlines, field: string) {
    this.outlines = outlines;
    this.field = field;
  }

  /** Counts the strings, numbers and booleans of the allowed records. `onFound` hears once of each record's each value. */
  async take(allowed: Bitset, onFound?: (slot: number, value: Tallied) => void): Promise<void> {
    let owner = 0;
    const countAll = this.outlines.compiler.along(
      this.field,
      orAnElement((bytes, at) => {
        const value = bytes[at] === Kind.null || bytes[at] >= Kind.list ? undefined : this.tallyOf(bytes, at);
        if (!value || (value.count > 0 && value.slot === owner)) return false;
        value.count++;
        value.slot = owner;
        onFound?.(owner, value);
        return false;
      }),
    );
    await this.outlines.visit(allowed, (slot, bytes, outline) => {
      owner = slot;
      countAll(bytes, metadataOf(bytes, outline));
    });
  }

  async mostCommon(count: number): Promise<Tallied[]> {
    const first = new FirstFew(count, byCountAndValue);
    await new Sweep().forEachBatch(this.values, (values) => {
      for (const value of values) first.add(rankedOf(value));
    });
    return first.sorted().map(({ value }) => value);
  }

  /** The value itself, given the metadata of a record that has it. */
  valueOf(value: Tallied, metadata: unknown): Value {
    const isIt = (stored: unknown): boolean =>
      typeof stored === 'string' && areEqual(this.outlines.compiler.nodeOf(stored), 0, value.bytes, value.at);
    return keptValueOf(value) ?? (valuesAt(metadata, this.field).flat().find(isIt) as string);
  }

  private tallyOf(bytes: Buffer, at: number): Tallied {
    const fingerprint = fingerprintOf(bytes, at, this.seed);
    const map = this.maps[fingerprint % MAPS];
    const first = map.get(fingerprint);
    for (let known = first; known; known = known.sameFingerprint) {
      if (areEqual(bytes, at, known.bytes, known.at)) return known;
    }
    const value = { bytes, at, count: 0, slot: 0, number: this.values.length, sameFingerprint: first };
    map.set(fingerprint, value);
    this.values.push(value);
    return value;
  }
}
