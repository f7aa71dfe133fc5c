import { OnyxError } from '../../errors.js';
import type { Metadata, PartialRecord, StoredRecord } from '../api/types.js';
import { decodeSparse, type SparseByName, sparseBytesAt } from './sparse.js';

/** Two bytes of flags and the id's length, then three bytes each for the lengths of the text and the metadata. */
export const RECORD_HEADER_BYTES = 8;
const ID_LENGTH_MASK = 0x3fff;
const HAS_TEXT = 0x4000;
/** UTF-8 cannot hold a lone surrogate, so such a text is kept as UTF-16. */
const TEXT_IS_UTF16 = 0x8000;
/** In the metadata's length. Sparse vectors then follow the metadata. */
const HAS_SPARSE = 0x80_0000;

/** A record without its vector, ready to store. */
export interface RecordBody {
  id: string;
  text: string | undefined;
  metadataJson: string | undefined;
  /** As `encodeSparse` makes them. */
  sparseBytes?: Buffer;
}

export function encodingOf(text: string): 'utf8' | 'utf16le' {
  return text.isWellFormed() ? 'utf8' : 'utf16le';
}

/** What counts against `maxRecordBytes`. */
export function bodyBytes({ id, text = '', metadataJson = '', sparseBytes }: RecordBody): number {
  const textBytes = Buffer.byteLength(text, encodingOf(text));
  return Buffer.byteLength(id) + textBytes + Buffer.byteLength(metadataJson) + (sparseBytes?.length ?? 0);
}

/** Writes a body that is known to fit, into zeroed memory. */
export function writeBody({ id, text, metadataJson = '', sparseBytes }: RecordBody, into: Buffer, start: number): void {
  const encoding = encodingOf(text ?? '');
  const idAt = start + RECORD_HEADER_BYTES;
  const idBytes = into.write(id, idAt);
  const textBytes = text ? into.write(text, idAt + idBytes, encoding) : 0;
  const metadataBytes = metadataJson ? into.write(metadataJson, idAt + idBytes + textBytes) : 0;
  const flags = (text === undefined ? 0 : HAS_TEXT) | (encoding === 'utf8' ? 0 : TEXT_IS_UTF16);
  into.writeUInt16LE(idBytes | flags, start);
  into.writeUIntLE(textBytes, start + 2, 3);
  into.writeUIntLE(metadataBytes | (sparseBytes ? HAS_SPARSE : 0), start + 5, 3);
  sparseBytes?.copy(into, idAt + idBytes + textBytes + metadataBytes);
}

export function bufferOf(bytes: ArrayBufferView): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function malformed(): OnyxError {
  return new OnyxError('CORRUPT', 'A stored record is malformed. Restore a backup.');
}

/** A stored record, read in place. It is valid as long as the bytes that it lies in. */
export abstract class StoredBody {
  /** What counts against `maxRecordBytes`. */
  abstract readonly size: number;
  abstract id(): string;
  abstract text(): string | undefined;
  abstract metadataJson(): string | undefined;
  /** A view. */
  abstract sparseBytes(): Buffer | undefined;

  sparse(): SparseByName | undefined {
    return decodeSparse(this.sparseBytes());
  }

  metadata(): Metadata | undefined {
    const json = this.metadataJson();
    try {
      return json === undefined ? undefined : (JSON.parse(json) as Metadata);
    } catch {
      throw malformed();
    }
  }

  /** A copy that can be stored again. */
  copy(): RecordBody {
    const view = this.sparseBytes();
    return {
      id: this.id(),
      text: this.text(),
      metadataJson: this.metadataJson(),
      sparseBytes: view && Buffer.from(view),
    };
  }

  /** A copy of the id, and of the text, metadata and sparse vectors where the record has them. */
  decode(): PartialRecord {
    const record: PartialRecord = { id: this.id() };
    const text = this.text();
    const metadata = this.metadata();
    const sparse = this.sparse();
    if (text !== undefined) record.text = text;
    if (metadata !== undefined) record.metadata = metadata;
    if (sparse !== undefined) record.sparse = sparse;
    return record;
  }
}

/** What `writeBody` wrote. */
export class PaddedBody extends StoredBody {
  private readonly bytes: Buffer;
  private readonly flags: number;
  private readonly idAt: number;
  private readonly textAt: number;
  private readonly metadataAt: number;
  private readonly sparseAt: number;
  private readonly end: number;

  constructor(bytes: Buffer, start: number, blockBytes: number) {
    super();
    this.bytes = bytes;
    this.flags = bytes.readUInt16LE(start);
    this.idAt = start + RECORD_HEADER_BYTES;
    this.textAt = this.idAt + (this.flags & ID_LENGTH_MASK);
    this.metadataAt = this.textAt + bytes.readUIntLE(start + 2, 3);
    const metadataField = bytes.readUIntLE(start + 5, 3);
    this.sparseAt = this.metadataAt + (metadataField & ~HAS_SPARSE);
    this.end = this.sparseAt + (metadataField & HAS_SPARSE ? sparseBytesAt(bytes, this.sparseAt) : 0);
    if (this.end > start + blockBytes || this.textAt === this.idAt) throw malformed();
  }

  get size(): number {
    return this.end - this.idAt;
  }

  id(): string {
    return this.bytes.toString('utf8', this.idAt, this.textAt);
  }

  text(): string | undefined {
    if (!(this.flags & HAS_TEXT)) return undefined;
    return this.bytes.toString(this.flags & TEXT_IS_UTF16 ? 'utf16le' : 'utf8', this.textAt, this.metadataAt);
  }

  metadataJson(): string | undefined {
    return this.sparseAt === this.metadataAt ? undefined : this.bytes.toString('utf8', this.metadataAt, this.sparseAt);
  }

  sparseBytes(): Buffer | undefined {
    return this.end === this.sparseAt ? undefined : this.bytes.subarray(this.sparseAt, this.end);
  }

  /** Its bytes without the padding. */
  unpadded(): Uint8Array {
    return this.bytes.subarray(this.idAt - RECORD_HEADER_BYTES, this.end);
  }
}

/** A whole record, with its keys in the order in which an export prints them. */
export function joined({ id, ...contents }: PartialRecord, vector: Float32Array): StoredRecord {
  return { id, vector, ...contents };
}
