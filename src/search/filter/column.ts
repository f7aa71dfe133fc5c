import type { Bitset } from '../../slots/bitset.js';
import type { FieldTest } from './condition.js';
import type { Sweep } from './sweep.js';

/** One filter field, for every slot. */
export interface FieldColumn {
  /** Stores a value that `checkFields` has passed. Undefined is a missing field. */
  set(slot: number, value: unknown): void;
  /** A new set of the slots where the test holds. It looks at every slot, whatever it finds. */
  evaluate(test: FieldTest, sweep: Sweep): Promise<Bitset>;
  state(): ArrayBufferView[];
}
