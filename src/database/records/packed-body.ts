// The bytes of a packed record. Its metadata and its text are each compressed by themselves, so that a load, which needs
// ids and perhaps metadata, never expands a text. docs/format.md has the layout.
import { deflateEach, deflateEachNow, inflateInto, type Parts } from '../../kernels/deflate.js';
import { limits } from '../api/limits.js';
import { encodingOf, malformed, type RecordBody, StoredBody } from '../schema/record-body.js';
import { sparseBytesAt } from '../schema/sparse.js';

const HAS_TEXT = 1;
const TEXT_IS_UTF16 = 2;
const METADATA_IS_DEFLATED = 4;
const TEXT_IS_DEFLATED = 8;
/** Sparse vectors follow the id, as they are. */
const HAS_SPARSE = 16;
/** The flags, and four lengths of up to three bytes. */
const MOST_HEADER_BYTES = 13;

/** Seven bits a byte, the lowest first. The high bit says that more follow. */
function writeLength(length: number, into: Buffer, start: number): number {
  let [rest, at] = [length, start];
  for (; rest >= 0x80; rest >>>= 7) into[at++] = rest | 0x80;
  into[at] = rest;
  return at + 1;
}

/** Two parts for each record: its metadata, and its text. */
function plainParts(bodies: RecordBody[]): Parts & { bytes: Buffer } {
  const ends = new Uint32Array(2 * bodies.length);
  // No character takes more than three bytes, and counting exactly would cost as much as writing.
  const mostBytes = bodies.reduce(
    (sum, { text = '', metadataJson = '' }) => sum + 3 * (text.length + metadataJson.length),
    0,
  );
  const bytes = Buffer.allocUnsafe(mostBytes);
  let end = 0;
  bodies.forEach(({ text, metadataJson }, index) => {
    if (metadataJson) end += bytes.write(metadataJson, end);
    ends[2 * index] = end;
    if (text) end += bytes.write(text, end, encodingOf(text));
    ends[2 * index + 1] = end;
  });
  return { bytes: bytes.subarray(0, end), ends };
}

function lengthOf({ ends }: Parts, part: number): number {
  return ends[part] - (part === 0 ? 0 : ends[part - 1]);
}

function assemble(bodies: RecordBody[], plain: Parts, deflated: Parts): Parts {
  const otherBytes = bodies.reduce((sum, { id, sparseBytes }) => sum + 3 * id.length + (sparseBytes?.length ?? 0), 0);
  const bytes = Buffer.allocUnsafe(bodies.length * MOST_HEADER_BYTES + otherBytes + plain.bytes.length);
  const ends = new Uint32Array(bodies.length);
  let end = 0;
  const append = (part: number): void => {
    const from = lengthOf(deflated, part) > 0 ? deflated : plain;
    const length = lengthOf(from, part);
    if (length > 0) bytes.set(from.bytes.subarray(from.ends[part] - length, from.ends[part]), end);
    end += length;
  };
  bodies.forEach(({ id, text, sparseBytes }, index) => {
    const [metadataPart, textPart] = [2 * index, 2 * index + 1];
    const [smallMetadata, smallText] = [lengthOf(deflated, metadataPart), lengthOf(deflated, textPart)];
    const textFlags = text === undefined ? 0 : HAS_TEXT | (encodingOf(text) === 'utf8' ? 0 : TEXT_IS_UTF16);
    bytes[end] = textFlags | (smallMetadata ? METADATA_IS_DEFLATED : 0) | (smallText ? TEXT_IS_DEFLATED : 0);
    if (sparseBytes) bytes[end] |= HAS_SPARSE;
    end = writeLength(Buffer.byteLength(id), bytes, end + 1);
    end = writeLength(lengthOf(plain, metadataPart), bytes, end);
    if (smallMetadata) end = writeLength(smallMetadata, bytes, end);
    if (smallText) end = writeLength(lengthOf(plain, textPart), bytes, end);
    end += bytes.write(id, end);
    end += sparseBytes?.copy(bytes, end) ?? 0;
    append(metadataPart);
    append(textPart);
    ends[index] = end;
  });
  return { bytes: bytes.subarray(0, end), ends };
}

/** The packed bytes of each record. Other threads compress, if there is much. */
export async function packBodies(bodies: RecordBody[]): Promise<Uint8Array[]> {
  const plain = plainParts(bodies);
  const { bytes, ends } = assemble(bodies, plain, await deflateEach(plain.bytes, plain.ends));
  return Array.from(ends, (end, index) => bytes.subarray(index === 0 ? 0 : ends[index - 1], end));
}

/** The packed bytes of a stored record of either layout. */
export function packedBytesOf(body: StoredBody): Uint8Array {
  if (body instanceof PackedBody) return body.bytes;
  const bodies = [body.copy()];
  const plain = plainParts(bodies);
  return assemble(bodies, plain, deflateEachNow(plain.bytes, plain.ends)).bytes;
}

export class PackedBody extends StoredBody {
  private readonly flags: number;
  private readonly metadataBytes: number;
  private readonly textBytes: number;
  private readonly sparseAt: number;
  private readonly metadataAt: number;
  private readonly textAt: number;
  private idAt = 1;

  constructor(readonly bytes: Buffer) {
    super();
    this.flags = bytes[0];
    const idBytes = this.takeLength();
    this.metadataBytes = this.takeLength();
    const storedMetadataBytes = this.flags & METADATA_IS_DEFLATED ? this.takeLength() : this.metadataBytes;
    const textBytes = this.flags & TEXT_IS_DEFLATED ? this.takeLength() : undefined;
    this.sparseAt = this.idAt + idBytes;
    this.metadataAt = this.sparseAt + (this.flags & HAS_SPARSE ? sparseBytesAt(bytes, this.sparseAt) : 0);
    this.textAt = this.metadataAt + storedMetadataBytes;
    this.textBytes = textBytes ?? bytes.length - this.textAt;
    if (idBytes === 0 || this.textAt > bytes.length || this.size > limits.maxRecordBytes) throw malformed();
  }

  get size(): number {
    return this.metadataAt - this.idAt + this.metadataBytes + this.textBytes;
  }

  id(): string {
    return this.bytes.toString('utf8', this.idAt, this.sparseAt);
  }

  sparseBytes(): Buffer | undefined {
    return this.metadataAt === this.sparseAt ? undefined : this.bytes.subarray(this.sparseAt, this.metadataAt);
  }

  text(): string | undefined {
    if (!(this.flags & HAS_TEXT)) return undefined;
    const plain = this.expanded(this.bytes.subarray(this.textAt), TEXT_IS_DEFLATED, this.textBytes);
    return plain.toString(this.flags & TEXT_IS_UTF16 ? 'utf16le' : 'utf8');
  }

  metadataJson(): string | undefined {
    if (this.metadataBytes === 0) return undefined;
    const stored = this.bytes.subarray(this.metadataAt, this.textAt);
    return this.expanded(stored, METADATA_IS_DEFLATED, this.metadataBytes).toString();
  }

  private expanded(stored: Buffer, flag: number, plainBytes: number): Buffer {
    if (!(this.flags & flag)) return stored;
    const plain = Buffer.allocUnsafe(plainBytes);
    if (!inflateInto(stored, plain)) throw malformed();
    return plain;
  }

  private takeLength(): number {
    for (let length = 0, shift = 0; shift <= 14 && this.idAt < this.bytes.length; shift += 7) {
      const byte = this.bytes[this.idAt++];
      length |= (byte & 0x7f) << shift;
      if (byte < 0x80) return length;
    }
    throw malformed();
  }
}
