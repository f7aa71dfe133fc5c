/**
 * A point's payload is a record's metadata. This checks one that comes in, and cuts one that goes out down to the keys
 * that `with_payload` names.
 */

import { limits, type Metadata, type PartialRecord } from '../../index.js';
import type { Served } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { serverLimits } from '../options.js';
import { malformed, Refusal, unsupported } from '../refusal.js';
import { isMarked, withoutMarks } from './parts.js';
import { items, parsePath, type Step } from './paths.js';

/** Makes the payload that a reply shows of a record, or null if none was asked for. */
export type PayloadView = (record: PartialRecord) => Metadata | null;

/** The paths of a `with_payload`, as a tree, so that each key of a payload takes one look-up however many there are. */
interface Paths {
  endsHere: boolean;
  next: Map<Step, Paths>;
}

/** Refuses numbers that would not come back as they were sent, and stops early at a payload that no record could hold. */
export function checkPayload(payload: unknown): void {
  let leastBytes = 0;
  const check = (value: unknown): void => {
    leastBytes += typeof value === 'string' ? value.length : 1;
    if (leastBytes > limits.maxRecordBytes) {
      const limit = `${limits.maxRecordBytes} bytes, the most that --max-record-bytes can allow`;
      throw new Refusal('too_large', `A payload takes more than ${limit}. Shorten it.`);
    }
    if (typeof value === 'bigint') {
      throw unsupported(`the payload integer ${value}, which a double would round`, 'Send it as a string.');
    }
    if (typeof value === 'number' && !Number.isFinite(value)) throw malformed('a number in a payload is out of range.');
    if (Array.isArray(value)) for (const item of value) check(item);
    if (!isObject(value)) return;
    for (const key of Object.keys(value)) {
      // The key `text` may stand for a record's text, and then takes no room.
      if (key !== 'text') leastBytes += key.length;
      check(value[key]);
    }
  };
  check(payload);
}

export function checkKeyCount(keys: string[]): void {
  const { payloadKeys, payloadKeyCharacters } = serverLimits;
  if (keys.length > payloadKeys) {
    throw new Refusal('too_large', `A request names at most ${payloadKeys} payload keys, not ${keys.length}.`);
  }
  if (keys.reduce((sum, key) => sum + key.length, 0) > payloadKeyCharacters) {
    throw new Refusal(
      'too_large',
      `The payload keys that a request names take at most ${payloadKeyCharacters} characters.`,
    );
  }
}

/** A record that the library stored may have a text, which Qdrant's clients can only see as a payload key. */
export function payloadOf({ text, metadata = {} }: PartialRecord, served: Served): Metadata {
  const payload = isMarked(served) ? withoutMarks(metadata) : metadata;
  return text === undefined ? payload : { text, ...payload };
}

/** In a collection that the library made, the payload key `text` is the record's text, unless it is a filter field. */
export function keepsTextApart({ state, settings }: Served): boolean {
  return !state.strictIds && !Object.hasOwn(settings.filterFields, 'text');
}

/** The reverse of `payloadOf`, so that a client's write leaves the text where the library's users look for it. */
export function splitPayload(payload: Metadata, served: Served): { text?: string; metadata: Metadata } {
  if (typeof payload.text !== 'string' || !keepsTextApart(served)) return { metadata: payload };
  const { text, ...metadata } = payload;
  return { text, metadata };
}

export function readWithPayload(selector: unknown, byDefault: boolean, served: Served): PayloadView {
  const choice = selector ?? byDefault;
  if (typeof choice === 'boolean') return choice ? (record) => payloadOf(record, served) : () => null;
  const lists = isObject(choice) ? choice : { include: choice };
  if (lists.include == null && lists.exclude == null) throw badSelector();
  const [included, excluded] = [lists.include, lists.exclude].map((keys) =>
    keys == null ? undefined : readPaths(keys),
  );
  return (record) => {
    const payload = payloadOf(record, served);
    return exclude(included ? include(payload, included) : payload, excluded) as Metadata;
  };
}

function badSelector(): Refusal {
  return malformed('`with_payload` takes a boolean, a list of keys, or such a list under `include` or `exclude`.');
}

function readPaths(keys: unknown): Paths {
  if (!Array.isArray(keys) || keys.some((key) => typeof key !== 'string')) throw badSelector();
  checkKeyCount(keys);
  const root: Paths = { endsHere: false, next: new Map() };
  for (const key of keys) {
    let paths = root;
    for (const step of parsePath(key)) {
      if (typeof step === 'number')
        throw unsupported('a position in a list, in `with_payload`', 'Use [] for all its items.');
      const next = paths.next.get(step) ?? { endsHere: false, next: new Map() };
      paths.next.set(step, next);
      paths = next;
    }
    paths.endsHere = true;
  }
  return root;
}

/** Copies a value with only the children that `keeps` accepts, and passes each through `prune` with the rest of its paths. */
function rebuild(value: unknown, paths: Paths, keeps: (rest?: Paths) => boolean, prune: typeof include): unknown {
  if (Array.isArray(value)) {
    const rest = paths.next.get(items);
    return keeps(rest) ? value.map((item) => prune(item, rest)) : [];
  }
  if (!isObject(value)) return value;
  const keys = Object.keys(value).filter((key) => keeps(paths.next.get(key)));
  return Object.fromEntries(keys.map((key) => [key, prune(value[key], paths.next.get(key))]));
}

function include(value: unknown, paths: Paths | undefined): unknown {
  return !paths || paths.endsHere ? value : rebuild(value, paths, (rest) => rest !== undefined, include);
}

function exclude(value: unknown, paths: Paths | undefined): unknown {
  return paths ? rebuild(value, paths, (rest) => !rest?.endsHere, exclude) : value;
}
