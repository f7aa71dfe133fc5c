// An outline is what memory holds of one record under `autoFilter`: its id and its metadata, as a tree of nodes in bytes.
//
// A node is its kind (1 byte), the length of its content (1 byte, or 255 and then 4 bytes), and its content. So any node
// can be stepped over without reading it. Equal scalars have equal nodes, but for the text that a long string may keep.
import { HASH_WORDS } from '../../../crypto/keyed-hash.js';

export const Kind = {
  null: 0,
  false: 1,
  true: 2,
  /** 4 bytes. */
  integer: 3,
  /** 8 bytes. */
  float: 4,
  /** Its text. Keys and ids are always of this kind. */
  string: 5,
  /** A string that is an ISO 8601 time: milliseconds since 1970 in 8 bytes, and then its text. */
  datetime: 6,
  /** A long string: its keyed hash, and then its text only if that is to be kept. */
  hashed: 7,
  /** Its elements. */
  list: 8,
  /** A key and a value, again and again. */
  object: 9,
} as const;

export const SHORT_HEADER_BYTES = 2;
export const LONG_HEADER_BYTES = 6;
export const LONG_LENGTH = 255;
export const FLOAT_BYTES = 8;
export const HASH_BYTES = 4 * HASH_WORDS;
/** Text is UTF-8, which never has this byte. It marks the UTF-16 of a string with a lone surrogate. */
export const UTF16_MARK = 0xff;
export const NO_NODE = -1;

/** A test of the node that begins at `bytes[at]`. */
export type NodeTest = (bytes: Buffer, at: number) => boolean;

export function contentOf(bytes: Buffer, at: number): number {
  return at + (bytes[at + 1] === LONG_LENGTH ? LONG_HEADER_BYTES : SHORT_HEADER_BYTES);
}

export function endOf(bytes: Buffer, at: number): number {
  const length = bytes[at + 1];
  if (length !== LONG_LENGTH) return at + SHORT_HEADER_BYTES + length;
  return at + LONG_HEADER_BYTES + bytes.readUInt32LE(at + SHORT_HEADER_BYTES);
}

/** An outline is a list of two nodes: the id, and the metadata. */
export const idOf = contentOf;

export function metadataOf(bytes: Buffer, outline: number): number {
  return endOf(bytes, idOf(bytes, outline));
}

/** NaN, which fails every comparison, if the node is no number. */
export function numberOf(bytes: Buffer, at: number): number {
  if (bytes[at] === Kind.integer) return bytes.readInt32LE(at + SHORT_HEADER_BYTES);
  return bytes[at] === Kind.float ? bytes.readDoubleLE(at + SHORT_HEADER_BYTES) : Number.NaN;
}

/** NaN if the node is no datetime. */
export function instantOf(bytes: Buffer, at: number): number {
  return bytes[at] === Kind.datetime ? bytes.readDoubleLE(contentOf(bytes, at)) : Number.NaN;
}

export function isString(bytes: Buffer, at: number): boolean {
  return bytes[at] >= Kind.string && bytes[at] <= Kind.hashed;
}

/** The text of a string's node, or undefined if it was not kept. */
export function textOf(bytes: Buffer, at: number): string | undefined {
  const kind = bytes[at];
  const start = contentOf(bytes, at) + (kind === Kind.datetime ? FLOAT_BYTES : kind === Kind.hashed ? HASH_BYTES : 0);
  const end = endOf(bytes, at);
  if (start === end) return kind === Kind.hashed ? undefined : '';
  return bytes[start] === UTF16_MARK ? bytes.toString('utf16le', start + 1, end) : bytes.toString('utf8', start, end);
}

/** Where the part of a scalar's content ends that tells it from others of its kind. */
export function identityEndOf(bytes: Buffer, at: number): number {
  return bytes[at] === Kind.hashed ? contentOf(bytes, at) + HASH_BYTES : endOf(bytes, at);
}

export function areEqual(left: Buffer, leftAt: number, right: Buffer, rightAt: number): boolean {
  if (left[leftAt] !== right[rightAt]) return false;
  const leftStart = contentOf(left, leftAt);
  const rightStart = contentOf(right, rightAt);
  const length = identityEndOf(left, leftAt) - leftStart;
  if (length !== identityEndOf(right, rightAt) - rightStart) return false;
  // Values of one field often begin alike, so the end tells them apart sooner.
  for (let index = length - 1; index >= 0; index--) {
    if (left[leftStart + index] !== right[rightStart + index]) return false;
  }
  return true;
}

/** A quick hash (FNV-1a) of 30 bits. Equal scalars share it, and others may too. */
export function fingerprintOf(bytes: Buffer, at: number, seed: number): number {
  let hash = seed ^ bytes[at];
  for (let index = contentOf(bytes, at), end = identityEndOf(bytes, at); index < end; index++) {
    hash = Math.imul(hash ^ bytes[index], 0x01000193);
  }
  return Math.imul(hash ^ (hash >>> 15), 0x9e3779b1) >>> 2;
}

/** The value that an object has for a key, which is given as a node. */
export function memberOf(bytes: Buffer, object: number, key: Buffer): number {
  if (bytes[object] !== Kind.object) return NO_NODE;
  for (let at = contentOf(bytes, object), end = endOf(bytes, object); at < end; ) {
    const value = endOf(bytes, at);
    if (bytes[at + 1] === key[1] && areEqual(bytes, at, key, 0)) return value;
    at = endOf(bytes, value);
  }
  return NO_NODE;
}

export function someElement(bytes: Buffer, list: number, test: NodeTest): boolean {
  for (let at = contentOf(bytes, list), end = endOf(bytes, list); at < end; at = endOf(bytes, at)) {
    if (test(bytes, at)) return true;
  }
  return false;
}

export function elementsOf(bytes: Buffer, list: number): number[] {
  const elements: number[] = [];
  for (let at = contentOf(bytes, list), end = endOf(bytes, list); at < end; at = endOf(bytes, at)) elements.push(at);
  return elements;
}
