// Turns a condition into a function that tests one outline.
//
// A path finds any number of values. A value that is a list stands for its elements, one level deep, and a test holds if
// any of those passes. A value of another type than the test's fails it, and is no error.
import { randomInt } from 'node:crypto';
import type { KeyedHash } from '../../../crypto/keyed-hash.js';
import { quote } from '../../../errors.js';
import {
  type Bounds,
  type Condition,
  type FieldTest,
  ID_FIELD,
  type OutlineTest,
  type RangeTest,
  type Scalar,
} from '../condition.js';
import { type Area, isWithin } from '../geo.js';
import { boundsOf } from '../operands.js';
import { isExactPath, type Step, stepsOf } from '../path.js';
import { badFilter, TextNotKept } from '../refusals.js';
import { canonicalUuid } from '../uuid.js';
import { wordMatcher } from '../words.js';
import { NodeWriter } from './node-writer.js';
import {
  areEqual,
  contentOf,
  elementsOf,
  endOf,
  fingerprintOf,
  instantOf,
  isString,
  Kind,
  memberOf,
  NO_NODE,
  type NodeTest,
  numberOf,
  someElement,
  textOf,
} from './nodes.js';

const always: NodeTest = () => true;

/** Passes a value that passes `test`, and a list with an element that does. */
export function orAnElement(test: NodeTest): NodeTest {
  return (bytes, at) => (bytes[at] === Kind.list ? someElement(bytes, at, test) : test(bytes, at));
}

function isInBounds({ lowest, highest, withLowest, withHighest }: Bounds, value: number): boolean {
  return (withLowest ? value >= lowest : value > lowest) && (withHighest ? value <= highest : value < highest);
}

function within(bounds: Bounds): NodeTest {
  const read = bounds.type === 'number' ? numberOf : instantOf;
  return orAnElement((bytes, at) => isInBounds(bounds, read(bytes, at)));
}

function sizeOf(bytes: Buffer, at: number): number {
  return bytes[at] === Kind.list ? elementsOf(bytes, at).length : Number(bytes[at] !== Kind.null);
}

function isFilled(bytes: Buffer, at: number): boolean {
  return bytes[at] === Kind.list ? endOf(bytes, at) > contentOf(bytes, at) : bytes[at] !== Kind.null;
}

function byText(field: string, passes: (text: string) => boolean): NodeTest {
  return orAnElement((bytes, at) => {
    if (!isString(bytes, at)) return false;
    const text = textOf(bytes, at);
    if (text === undefined) throw new TextNotKept(field);
    return passes(text);
  });
}

function amongUuids(values: unknown[]): NodeTest {
  const wanted = new Set(values);
  return (bytes, at) => bytes[at] === Kind.string && wanted.has(canonicalUuid(textOf(bytes, at)));
}

export class TestCompiler {
  private readonly hash: KeyedHash;

  constructor(hash: KeyedHash) {
    this.hash = hash;
  }

  /** A test of an object, which holds if any value at the path passes `test`. */
  along(field: string, test: NodeTest): NodeTest {
    const follow = (last: NodeTest): NodeTest =>
      stepsOf(field).reduceRight((next, step) => this.step(step, next), last);
    const nested = follow(test);
    if (isExactPath(field) || !field.includes('.')) return nested;
    // A key that itself holds the dots counts only where the path finds nothing.
    const [isNested, flat] = [follow(always), this.step({ kind: 'key', key: field }, test)];
    return (bytes, at) => (isNested(bytes, at) ? nested(bytes, at) : flat(bytes, at));
  }

  field(field: string, test: FieldTest | OutlineTest): NodeTest {
    if (test.kind === 'range') {
      // As in MongoDB, each limit may be met by another element.
      const ranges = test.limits.map(({ operator, value }) => boundsOf(field, { [operator]: value }));
      const parts = ranges.map((bounds) => this.along(field, within(bounds)));
      return (bytes, at) => parts.every((part) => part(bytes, at));
    }
    const found = this.along(field, this.valueTest(field, test));
    if (test.kind !== 'in' || !test.values.includes(null)) return found;
    const exists = this.along(field, always);
    return (bytes, at) => found(bytes, at) || !exists(bytes, at);
  }

  nodeOf(value: Scalar): Buffer {
    const writer = new NodeWriter(this.hash);
    writer.value(value);
    return writer.bytes;
  }

  private valueTest(field: string, test: Exclude<FieldTest, RangeTest> | OutlineTest): NodeTest {
    switch (test.kind) {
      case 'exists':
        return test.filled ? isFilled : always;
      case 'in':
        return test.uuids ? orAnElement(amongUuids(test.values)) : this.equalToAny(test.values);
      case 'outside': {
        const isAmong = test.uuids ? amongUuids(test.values) : this.among(test.values);
        return orAnElement((bytes, at) => bytes[at] !== Kind.null && !isAmong(bytes, at));
      }
      case 'within':
        return within(test.bounds);
      case 'size':
        return (bytes, at) => isInBounds(test.bounds, sizeOf(bytes, at));
      case 'area':
        return orAnElement(this.inArea(test.area));
      case 'contains':
        return byText(field, (text) => test.substrings.some((substring) => text.includes(substring)));
      case 'words':
        return byText(field, wordMatcher(test.words));
      case 'element': {
        const matches = this.condition(test.condition);
        const isMatchingObject: NodeTest = (bytes, at) => bytes[at] === Kind.object && matches(bytes, at);
        return (bytes, at) => bytes[at] === Kind.list && someElement(bytes, at, isMatchingObject);
      }
    }
  }

  /** A whole filter, on one object in a list. */
  private condition(condition: Condition): NodeTest {
    if (condition.kind === 'field' || condition.kind === 'outline') {
      if (condition.field !== ID_FIELD) return this.field(condition.field, condition.test);
      if (condition.test.kind === 'exists') return always;
      throw badFilter(`an object in a list has no ${quote(ID_FIELD)}. Test it outside $elemMatch.`);
    }
    if (condition.kind === 'not') {
      const part = this.condition(condition.part);
      return (bytes, at) => !part(bytes, at);
    }
    const parts = condition.parts.map((part) => this.condition(part));
    const needed = condition.kind === 'atLeast' ? condition.count : condition.kind === 'and' ? parts.length : 1;
    return (bytes, at) => parts.reduce((passed, part) => passed + Number(part(bytes, at)), 0) >= needed;
  }

  keyNode(key: string): Buffer {
    const writer = new NodeWriter(this.hash);
    writer.name(key);
    return writer.bytes;
  }

  private step(step: Step, next: NodeTest): NodeTest {
    if (step.kind === 'each') return (bytes, at) => bytes[at] === Kind.list && someElement(bytes, at, next);
    if (step.kind === 'position') {
      return (bytes, at) => {
        const element = bytes[at] === Kind.list ? elementsOf(bytes, at)[step.position] : undefined;
        return element !== undefined && next(bytes, element);
      };
    }
    const key = this.keyNode(step.key);
    const inObject: NodeTest = (bytes, at) => {
      const member = memberOf(bytes, at, key);
      return member !== NO_NODE && next(bytes, member);
    };
    if (step.kind === 'key') return inObject;
    const inEither: NodeTest = (bytes, at) => (bytes[at] === Kind.list ? inList(bytes, at) : inObject(bytes, at));
    const { position } = step;
    const inList =
      position === undefined ? this.step({ kind: 'each' }, inEither) : this.step({ kind: 'position', position }, next);
    return inEither;
  }

  private among(values: Scalar[]): NodeTest {
    const writer = new NodeWriter(this.hash);
    const seed = randomInt(2 ** 31);
    const startsByFingerprint = new Map<number, number[]>();
    for (const value of new Set(values)) {
      const start = writer.length;
      writer.value(value);
      const fingerprint = fingerprintOf(writer.bytes, start, seed);
      startsByFingerprint.set(fingerprint, [...(startsByFingerprint.get(fingerprint) ?? []), start]);
    }
    const wanted = writer.bytes;
    if (values.length === 1) return (bytes, at) => areEqual(bytes, at, wanted, 0);
    return (bytes, at) => {
      const starts = bytes[at] < Kind.list ? startsByFingerprint.get(fingerprintOf(bytes, at, seed)) : undefined;
      return starts?.some((start) => areEqual(bytes, at, wanted, start)) === true;
    };
  }

  /** An operand that is a list equals a whole list, with the same elements in the same order. */
  private equalToAny(values: (Scalar | Scalar[])[]): NodeTest {
    const equalsScalar = orAnElement(this.among(values.filter((value): value is Scalar => !Array.isArray(value))));
    const lists = values.filter((value) => Array.isArray(value)).map((list) => list.map((one) => this.among([one])));
    if (lists.length === 0) return equalsScalar;
    return (bytes, at) => {
      const elements = bytes[at] === Kind.list ? elementsOf(bytes, at) : undefined;
      const isSame = (list: NodeTest[]): boolean =>
        list.length === elements?.length && list.every((equals, index) => equals(bytes, elements[index]));
      return equalsScalar(bytes, at) || lists.some(isSame);
    };
  }

  private inArea(area: Area): NodeTest {
    const [latKey, lonKey] = [this.keyNode('lat'), this.keyNode('lon')];
    const degrees = (bytes: Buffer, at: number, key: Buffer): number => {
      const member = memberOf(bytes, at, key);
      return member === NO_NODE ? Number.NaN : numberOf(bytes, member);
    };
    return (bytes, at) => {
      const point = { lat: degrees(bytes, at, latKey), lon: degrees(bytes, at, lonKey) };
      return !Number.isNaN(point.lat + point.lon) && isWithin(area, point);
    };
  }
}
