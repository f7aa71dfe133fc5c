import { expect, test } from 'vitest';
import { faultsOf } from '../cluster/history.js';

const calls = (...rows) => rows.map(([value, start, end]) => ({ key: 'k', value, start, end }));
const NEVER = Number.POSITIVE_INFINITY;

test.each([
  ['overlapping writes in either order', calls(['a', 0, 5], ['b', 1, 4]), calls(['b', 2, 3], ['a', 6, 7])],
  ['an unanswered write that lands late', calls(['a', 0, NEVER], ['b', 1, 2]), calls(['b', 3, 4], ['a', 8, 9])],
  ['an unanswered write that never lands', calls(['a', 0, NEVER]), calls([undefined, 3, 4])],
])('the model allows %s', (_, writes, reads) => expect(faultsOf(writes, reads)).toEqual([]));

test.each([
  ['a lost write', calls(['a', 0, 1]), calls([undefined, 2, 3])],
  ['an old value', calls(['a', 0, 1], ['b', 2, 3]), calls(['a', 4, 5])],
  ['two histories', calls(['a', 0, 2], ['b', 1, 2]), calls(['a', 3, 4], ['b', 5, 6], ['a', 7, 8])],
  ['a write that is seen and then gone', calls(['a', 0, NEVER]), calls(['a', 1, 2], [undefined, 3, 4])],
  ['a value from nowhere', calls(['a', 5, 6]), calls(['a', 1, 2])],
])('the model refuses %s', (_, writes, reads) => expect(faultsOf(writes, reads)).not.toEqual([]));
