/**
 * Reads how an HDF5 dataset lays out the bits of a number. h5wasm gives only a type's class and size, and hands over the
 * stored bytes unconverted, so bfloat16 would pass for float16. The layout is in the datatype message of the dataset's
 * object header (HDF5 File Format Specification 3.0, sections IV.A.1 and IV.A.2.d).
 */
import type { Seekable } from '../input.js';

export interface BitLayout {
  /** The unused bits below the value, and the bits of the value. */
  offset: number;
  precision: number;
  /** Both 0 for an integer. */
  exponentBits: number;
  fractionBits: number;
}

interface Message {
  type: number;
  /** Whether the body only points to the message. */
  shared: boolean;
  body: Buffer;
}

/** The bytes of a message's type, and of all that comes before its body. */
interface MessageShape {
  typeBytes: number;
  prefixBytes: number;
}

const signature = '\x89HDF\r\n\x1a\n';
const datatypeMessage = 3;
const continuationMessage = 16;
const sharedFlag = 2;
/** In a damaged file, continuations can form a circle. */
const mostBlocks = 64;

/** `address` is the object header's. Undefined if the file keeps the type in a table of shared messages, which is rare. */
export async function bitLayoutAt(file: Seekable, address: number): Promise<BitLayout | undefined> {
  const base = await baseAddress(file);
  let message = await findDatatype(file, base, address);
  if (message?.shared) {
    const [version, kind] = message.body;
    const isNamedType = version === 2 || (version === 3 && kind === 2);
    message =
      isNamedType && message.body.length >= 10
        ? await findDatatype(file, base, message.body.readUIntLE(2, 6))
        : undefined;
  }
  if (!message || message.shared) return undefined;
  const { body } = message;
  const isFloat = (body[0] & 15) === 1;
  return {
    offset: body.readUInt16LE(8),
    precision: body.readUInt16LE(10),
    exponentBits: isFloat ? body[13] : 0,
    fractionBits: isFloat ? body[15] : 0,
  };
}

/** Addresses count from the signature, which may follow a block of the user's own bytes: 512, 1,024, 2,048 or more. */
async function baseAddress(file: Seekable): Promise<number> {
  let at = 0;
  while ((await file.read(at, signature.length)).toString('latin1') !== signature) at = Math.max(512, 2 * at);
  return at;
}

/** A header's messages lie in its first block, and in further ones that continuation messages point to. */
async function findDatatype(file: Seekable, base: number, address: number): Promise<Message | undefined> {
  const blockAt = (at: number): Promise<Buffer> => file.read(base + at, Math.min(2 ** 16, file.size - base - at));
  const header = await blockAt(address);
  const { start, length, ...shape } = shapeOf(header);
  const blocks = [header.subarray(start, start + length)];
  for (const block of blocks) {
    for (const message of messagesIn(block, shape)) {
      if (message.type === datatypeMessage) return message;
      if (message.type !== continuationMessage || blocks.length >= mostBlocks) continue;
      const half = message.body.length / 2;
      const [at, bytes] = [0, half].map((offset) => message.body.readUIntLE(offset, Math.min(6, half)));
      const next = (await blockAt(at)).subarray(0, bytes);
      // Version 2 puts a signature before the messages, and a checksum after them.
      blocks.push(next.toString('latin1', 0, 4) === 'OCHK' ? next.subarray(4, -4) : next);
    }
  }
  return undefined;
}

function* messagesIn(block: Buffer, { typeBytes, prefixBytes }: MessageShape): Generator<Message> {
  for (let next = 0; next + prefixBytes <= block.length; ) {
    const type = block.readUIntLE(next, typeBytes);
    const size = block.readUInt16LE(next + typeBytes);
    const shared = (block[next + typeBytes + 2] & sharedFlag) !== 0;
    next += prefixBytes + size;
    yield { type, shared, body: block.subarray(next - size, next) };
  }
}

/** Where a header's first messages lie, and how each one begins. Version 2's flags say which optional fields there are. */
function shapeOf(header: Buffer): MessageShape & { start: number; length: number } {
  if (header.toString('latin1', 0, 4) !== 'OHDR')
    return { start: 16, length: header.readUInt32LE(8), typeBytes: 2, prefixBytes: 8 };
  const flags = header[5];
  const [hasTimes, hasThresholds, hasOrder] = [32, 16, 4].map((flag) => (flags & flag) !== 0);
  const lengthAt = 6 + (hasTimes ? 16 : 0) + (hasThresholds ? 4 : 0);
  const lengthBytes = 2 ** (flags & 3);
  const length = header.readUIntLE(lengthAt, Math.min(6, lengthBytes));
  return { start: lengthAt + lengthBytes, length, typeBytes: 1, prefixBytes: hasOrder ? 6 : 4 };
}
