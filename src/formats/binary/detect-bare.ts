/**
 * Tells apart the formats that have no signature: TEXMEX's and DiskANN's. The counts in a header must agree with the
 * file's size, and where two types of number fit, the values decide. If they do not, the user is asked.
 */
import { limits } from '../../database/api/limits.js';
import { figure, invalid } from '../problems.js';
import { type BareFormat, bareTypes } from './bare.js';
import { decodeNumbers, type NumberType, numberBytes, toFloats } from './numbers.js';

/** The start of a file, and its whole size if that is known. */
export interface Glimpse {
  name: string;
  head: Buffer;
  size: number | undefined;
}

/** Whether the header and the size agree with a format. These formats have no magic number. */
export function fits({ head, size }: Glimpse, format: BareFormat): boolean {
  if (head.length < 8) return false;
  const isVecs = format.endsWith('vecs');
  const width = head.readUInt32LE(isVecs ? 0 : 4);
  if (width < 1 || width > limits.dimensions) return false;
  const valueBytes = width * numberBytes(bareTypes[format]);
  if (!isVecs) return size === undefined || size === 8 + head.readUInt32LE(0) * valueBytes;
  for (let start = 0; start + 4 <= head.length; start += 4 + valueBytes) {
    if (head.readUInt32LE(start) !== width) return false;
  }
  return size === undefined || size % (4 + valueBytes) === 0;
}

/** Tells a bare format from the content alone. Throws if the content is ambiguous, or is one of DiskANN's other files. */
export function detectBare(glimpse: Glimpse): BareFormat | undefined {
  const { name, head, size } = glimpse;
  if (head.length < 8) return undefined;
  const shape = `${figure(head.readUInt32LE(0))} rows of ${figure(head.readUInt32LE(4))}`;
  if (fits(glimpse, 'fbin') && size !== undefined) {
    if (holdsIntegers(head.subarray(8))) throw groundTruth(name);
    return 'fbin';
  }
  if (fits(glimpse, 'fvecs')) return holdsIntegers(head) ? 'ivecs' : 'fvecs';
  if (fits(glimpse, 'bvecs')) return 'bvecs';
  if (size === undefined) {
    if (!fits(glimpse, 'fbin')) return undefined;
    if (holdsFloats(head.subarray(8))) return 'fbin';
    throw invalid(
      name,
      `it holds ${shape} numbers, but not their type. Give --format: fbin, u8bin, i8bin, f16bin or bf16bin.`,
    );
  }
  if (fits(glimpse, 'u8bin')) {
    const remedy = 'If they are vectors, give --format u8bin (unsigned) or --format i8bin (signed).';
    throw invalid(name, `it holds ${shape} bytes, and does not say whether they have a sign. ${remedy}`);
  }
  if (fits(glimpse, 'f16bin')) return halfFormat(glimpse, shape);
  if (size === 8 + 8 * head.readUInt32LE(0) * head.readUInt32LE(4) && size > 8) throw groundTruth(name);
  if (graphLayout(head, size)) {
    throw invalid(
      name,
      'it is a DiskANN graph, not a file of vectors. Import the vectors, and give this file as --graph.',
    );
  }
  return undefined;
}

/** Both of DiskANN's layouts record the file's size: in the first word, or among the words of the first sector. */
export function graphLayout(head: Buffer, size: number | undefined): 'memory' | 'disk' | undefined {
  if (head.length >= 24 && Number(head.readBigUInt64LE(0)) === size) return 'memory';
  if (head.length < 4096 || head.readUInt32LE(4) !== 1) return undefined;
  const words = head.readUInt32LE(0);
  return words >= 9 && words <= 16 ? 'disk' : undefined;
}

function groundTruth(name: string): Error {
  return invalid(name, 'it holds no vectors: it looks like ground truth, which search takes as --truth.');
}

function values(bytes: Buffer, type: NumberType): Float32Array {
  const length = Math.min(bytes.length, 16_384);
  return toFloats(decodeNumbers(bytes.subarray(0, length - (length % numberBytes(type))), type));
}

/** Read as floats, integers of any likely size are vanishingly small or NaN. */
function holdsIntegers(bytes: Buffer): boolean {
  const integers = values(bytes, 'i4');
  return integers.every((value) => value > -(2 ** 23) && value < 2 ** 28) && new Set(integers).size > 2;
}

function holdsFloats(bytes: Buffer): boolean {
  return values(bytes, 'f4').every((value) => value === 0 || (Math.abs(value) > 1e-20 && Math.abs(value) < 1e12));
}

/**
 * Tells float16 from bfloat16 by reading the values as each. In an embedding, the upper quartile of the magnitudes is
 * about four times the lower. Read as the wrong type, the two come out almost equal, or thousands of times apart.
 */
function halfFormat({ name, head }: Glimpse, shape: string): BareFormat {
  const likely = (['f16bin', 'bf16bin'] as const).filter((format) => {
    const magnitudes = values(head.subarray(8), bareTypes[format]).map(Math.abs).sort();
    const spread = magnitudes[(magnitudes.length * 3) >> 2] / magnitudes[magnitudes.length >> 2];
    return magnitudes.length >= 256 && spread > 2.5 && spread < 8;
  });
  if (likely.length === 1) return likely[0];
  throw invalid(
    name,
    `it holds ${shape} 16-bit numbers, but not their type. Give --format f16bin or --format bf16bin.`,
  );
}
