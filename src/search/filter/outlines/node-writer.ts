import { HASH_WORDS, type KeyedHash } from '../../../crypto/keyed-hash.js';
import { parseDatetime } from '../datetime.js';
import {
  FLOAT_BYTES,
  HASH_BYTES,
  Kind,
  LONG_HEADER_BYTES,
  LONG_LENGTH,
  SHORT_HEADER_BYTES,
  UTF16_MARK,
} from './nodes.js';

/** Up to here a string is kept, in UTF-8: names, titles and addresses. Passages would bring whole records into memory. */
export const MOST_KEPT_STRING_BYTES = 256;
/** Above this, a call into Node costs less than a loop here. */
const MOST_LOOPED_LENGTH = 48;
const HYPHEN = 0x2d;

/** Writes JSON values as nodes, one after another. */
export class NodeWriter {
  bytes: Buffer = Buffer.alloc(64);
  length = 0;
  /** Whether a long string keeps its text beside its hash. */
  keepsText: (text: string) => boolean = () => false;
  private readonly hash: KeyedHash;

  constructor(hash: KeyedHash) {
    this.hash = hash;
  }

  /** Begins a node, and returns where. What is written until `close` is its content. */
  open(kind: number): number {
    const at = this.take(SHORT_HEADER_BYTES);
    this.bytes[at] = kind;
    return at;
  }

  close(at: number): void {
    const length = this.length - at - SHORT_HEADER_BYTES;
    this.bytes[at + 1] = Math.min(length, LONG_LENGTH);
    if (length < LONG_LENGTH) return;
    this.take(LONG_HEADER_BYTES - SHORT_HEADER_BYTES);
    this.bytes.copyWithin(at + LONG_HEADER_BYTES, at + SHORT_HEADER_BYTES, at + SHORT_HEADER_BYTES + length);
    this.bytes.writeUInt32LE(length, at + SHORT_HEADER_BYTES);
  }

  /** A key or an id, which is kept however long it is. */
  name(text: string): void {
    const at = this.open(Kind.string);
    this.text(text);
    this.close(at);
  }

  value(value: unknown): void {
    if (typeof value === 'string') this.string(value);
    else if (typeof value === 'number') this.number(value);
    else if (typeof value === 'boolean') this.close(this.open(value ? Kind.true : Kind.false));
    else if (value === null) this.close(this.open(Kind.null));
    else if (Array.isArray(value)) this.list(value);
    else this.object(value as Record<string, unknown>);
  }

  private list(elements: unknown[]): void {
    const at = this.open(Kind.list);
    for (const element of elements) this.value(element);
    this.close(at);
  }

  private object(members: Record<string, unknown>): void {
    const at = this.open(Kind.object);
    for (const key of Object.keys(members)) {
      this.name(key);
      this.value(members[key]);
    }
    this.close(at);
  }

  private number(value: number): void {
    const isInteger = (value | 0) === value;
    const at = this.open(isInteger ? Kind.integer : Kind.float);
    const content = this.take(isInteger ? 4 : FLOAT_BYTES);
    if (isInteger) this.bytes.writeInt32LE(value, content);
    else this.bytes.writeDoubleLE(value, content);
    this.close(at);
  }

  private string(text: string): void {
    const isLong = 3 * text.length > MOST_KEPT_STRING_BYTES && Buffer.byteLength(text) > MOST_KEPT_STRING_BYTES;
    const instant = !isLong && text.charCodeAt(4) === HYPHEN ? parseDatetime(text) : undefined;
    const at = this.open(isLong ? Kind.hashed : instant === undefined ? Kind.string : Kind.datetime);
    const content = this.take(isLong ? HASH_BYTES : instant === undefined ? 0 : FLOAT_BYTES);
    if (isLong) {
      const words = new Uint32Array(HASH_WORDS);
      // As JSON, a lone surrogate is spelled out, so no two strings share their UTF-8.
      this.hash.into(JSON.stringify(text), words, 0);
      this.bytes.set(new Uint8Array(words.buffer), content);
    } else if (instant !== undefined) this.bytes.writeDoubleLE(instant, content);
    if (!isLong || this.keepsText(text)) this.text(text);
    this.close(at);
  }

  private text(text: string): void {
    const start = this.take(3 * text.length + 1);
    const { bytes } = this;
    let codes = text.length > MOST_LOOPED_LENGTH ? UTF16_MARK : 0;
    for (let index = 0; index < text.length && codes < 0x80; index++) {
      codes |= text.charCodeAt(index);
      bytes[start + index] = text.charCodeAt(index);
    }
    if (codes < 0x80) this.length = start + text.length;
    else if (text.isWellFormed()) this.length = start + bytes.write(text, start);
    else {
      bytes[start] = UTF16_MARK;
      this.length = start + 1 + bytes.write(text, start + 1, 'utf16le');
    }
  }

  /** Makes room for this many more bytes, which may replace `bytes`. Returns where they begin. */
  private take(count: number): number {
    const start = this.length;
    this.length += count;
    if (this.length > this.bytes.length) this.bytes = Buffer.concat([this.bytes], 2 * this.length);
    return start;
  }
}
