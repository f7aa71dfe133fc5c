import { randomInt } from 'node:crypto';

/** An entry begins with its number of characters, its length in words and its number of keys. */
const HEADER_UNITS = 3;
/** Two bytes a unit, so four units hold a key. */
const KEY_UNITS = 4;
const FIRST_UNITS = 2 ** 11;
const MOST_UNITS = 2 ** 23;
/** An entry takes about 16 units, so the table is about half full when the buffer is full. */
const UNITS_PER_PLACE = 8;
/** Secret, so that nobody can craft words that crowd one place. */
const MULTIPLIER = 2 * randomInt(2 ** 30) + 1;

/** Takes the terms of one record or query. A term that comes again adds to its weight. */
export interface TermSink {
  add(key: number, weight: number): void;
}

function hashOf(characters: Uint16Array, count: number): number {
  let hash = count;
  for (let index = 0; index < count; index++) {
    hash = Math.imul(hash ^ characters[index], MULTIPLIER);
    hash ^= hash >>> 15;
  }
  return hash;
}

function firstKeyOf(entry: number, characterCount: number): number {
  return Math.ceil((entry + HEADER_UNITS + characterCount) / KEY_UNITS);
}

/**
 * Remembers the keys of runs of characters. A `Map` would need a string for every word of every record, which would be
 * most of the time of a load. Entries lie side by side in one buffer. It doubles up to a limit, and then starts afresh.
 */
export class RunCache {
  private units = new Uint16Array(FIRST_UNITS);
  private keys = new Float64Array(this.units.buffer);
  /** Pairs of a hash and where its entry begins, which is never 0. */
  private table = new Int32Array((2 * FIRST_UNITS) / UNITS_PER_PLACE);
  private end = KEY_UNITS;
  private entryCount = 0;

  /** Gives `sink` the keys of a run, and returns its length in words. Returns -1 if the run is not known. */
  replay(run: Uint16Array, count: number, sink: TermSink): number {
    const { table, units, keys } = this;
    const hash = hashOf(run, count);
    const mask = table.length - 1;
    for (let place = (hash << 1) & mask; table[place + 1] !== 0; place = (place + 2) & mask) {
      const entry = table[place + 1];
      if (table[place] !== hash || units[entry] !== count) continue;
      let same = 0;
      while (same < count && units[entry + HEADER_UNITS + same] === run[same]) same++;
      if (same < count) continue;
      const first = firstKeyOf(entry, count);
      for (let index = 0; index < units[entry + 2]; index++) sink.add(keys[first + index], 1);
      return units[entry + 1];
    }
    return -1;
  }

  /** For a short run that is not known yet. */
  remember(run: Uint16Array, count: number, length: number, keys: number[]): void {
    const needed = HEADER_UNITS + count + KEY_UNITS * (keys.length + 1);
    while (this.end + needed > this.units.length || 3 * this.entryCount > this.table.length) this.makeRoom();
    const { units, end: entry } = this;
    units[entry] = count;
    units[entry + 1] = length;
    units[entry + 2] = keys.length;
    for (let index = 0; index < count; index++) units[entry + HEADER_UNITS + index] = run[index];
    let next = firstKeyOf(entry, count);
    for (const key of keys) this.keys[next++] = key;
    this.end = KEY_UNITS * next;
    this.entryCount++;
    this.enter(hashOf(run, count), entry);
  }

  private enter(hash: number, entry: number): void {
    const { table } = this;
    let place = (hash << 1) & (table.length - 1);
    while (table[place + 1] !== 0) place = (place + 2) & (table.length - 1);
    table[place] = hash;
    table[place + 1] = entry;
  }

  private makeRoom(): void {
    const { units, table } = this;
    if (units.length === MOST_UNITS) {
      table.fill(0);
      [this.end, this.entryCount] = [KEY_UNITS, 0];
      return;
    }
    this.units = new Uint16Array(2 * units.length);
    this.units.set(units);
    this.keys = new Float64Array(this.units.buffer);
    this.table = new Int32Array(2 * table.length);
    for (let place = 0; place < table.length; place += 2) {
      if (table[place + 1] !== 0) this.enter(table[place], table[place + 1]);
    }
  }
}
