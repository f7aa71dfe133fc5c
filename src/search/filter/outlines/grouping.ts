import { Bitset } from '../../../slots/bitset.js';
import { GrowingWords } from '../../../slots/growing-words.js';
import { Sweep } from '../sweep.js';
import type { Census, Tallied } from './census.js';
import { Kind } from './nodes.js';

/** Records in groups, one for each string or number that they have at a path. Groups are closed one by one. */
export class Grouping {
  /** The records that are in a group that has not been closed. */
  withOpenGroup: Bitset;
  /** Each membership is a slot, and the number of one of its values. The slots rise. */
  private readonly slots = new GrowingWords();
  private readonly numbers = new GrowingWords();
  private closed = new Bitset(0);

  private constructor(
    private readonly census: Census,
    size: number,
  ) {
    this.withOpenGroup = new Bitset(size);
  }

  static async of(census: Census, allowed: Bitset): Promise<Grouping> {
    const grouping = new Grouping(census, allowed.size);
    await census.take(allowed, (slot, { bytes, at, number }) => {
      if (bytes[at] === Kind.true || bytes[at] === Kind.false) return;
      grouping.slots.push(slot);
      grouping.numbers.push(number);
      grouping.withOpenGroup.add(slot);
    });
    grouping.closed = new Bitset(census.values.length);
    return grouping;
  }

  /** Closes the first open group of a record, and gives its members. With no record it does the same work for none. */
  async close(slot: number | undefined): Promise<{ value: Tallied | undefined; members: Bitset }> {
    const { closed } = this;
    const [slots, numbers] = [this.slots.words, this.numbers.words];
    let place = slot === undefined ? slots.length : slots.indexOf(slot);
    while (closed.has(numbers[place])) place++;
    const value: Tallied | undefined = this.census.values[numbers[place]];
    if (value) closed.add(value.number);
    const [members, open] = [new Bitset(this.withOpenGroup.size), new Bitset(this.withOpenGroup.size)];
    await new Sweep().forEachPage(slots.length, (first, end) => {
      for (let index = first; index < end; index++) {
        if (numbers[index] === value?.number) members.add(slots[index]);
        if (!closed.has(numbers[index])) open.add(slots[index]);
      }
    });
    this.withOpenGroup = open;
    return { value, members };
  }
}
