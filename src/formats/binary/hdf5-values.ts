/** Reads rows of one HDF5 dataset. It takes the stored bytes, since h5wasm knows no half floats and misreads strings. */
import { isUtf8 } from 'node:buffer';
import type { Dataset } from 'h5wasm';
import { quote } from '../../errors.js';
import type { Seekable } from '../input.js';
import type { Notes } from '../notes.js';
import { decoderFor } from '../text/decode.js';
import { bitLayoutAt } from './hdf5-datatype.js';
import type { Library } from './hdf5-file.js';
import { isNumberType, type NumberType } from './numbers.js';

/** HDF5's numbers for the classes of types, and for the ways to fill up a string of fixed length. */
export const classes = { integer: 0, float: 1, string: 3, enumeration: 8 };
const paddings = { zeros: 1, spaces: 2 };
const utf8 = 1;

/** By the bits in all, in the exponent and in the fraction. */
const floatTypes: Record<string, NumberType> = { '16 5 10': 'f2', '16 8 7': 'bf2', '32 8 23': 'f4', '64 11 52': 'f8' };

/** Undefined if the dataset holds no numbers, or numbers whose bits lie in an unusual way. */
export async function numberTypeOf(file: Seekable, dataset: Dataset, notes: Notes): Promise<NumberType | undefined> {
  const { type, signed, size } = dataset.metadata;
  const usual = `${type === classes.float ? 'f' : signed ? 'i' : 'u'}${size}`;
  if ((type !== classes.integer && type !== classes.float) || !isNumberType(usual)) return undefined;
  // A reference to an object is the address of its header.
  const layout = await bitLayoutAt(file, Buffer.from(dataset.create_reference().ref_data).readUIntLE(0, 6));
  if (!layout) {
    if (usual === 'f2') notes.add(`The 16-bit floats of ${quote(dataset.path)} are taken for float16, not bfloat16.`);
    return usual;
  }
  const { offset, precision, exponentBits, fractionBits } = layout;
  if (offset !== 0) return undefined;
  if (type === classes.float) return floatTypes[`${8 * size} ${exponentBits} ${fractionBits}`];
  return !signed || precision === 8 * size ? usual : undefined;
}

/** The bytes of some rows, with numbers in little-endian order. */
export function readBytes({ Module }: Library, dataset: Dataset, first: number, end: number): Buffer {
  const counts = [end - first, ...(dataset.shape ?? []).slice(1)];
  const bytes = counts.reduce((product, count) => product * count, dataset.metadata.size);
  const pointer = Module._malloc(bytes);
  try {
    const offsets = counts.map((_, axis) => BigInt(axis === 0 ? first : 0));
    const strides = counts.map(() => 1n);
    Module.get_dataset_data(dataset.file_id, dataset.path, counts.map(BigInt), offsets, strides, BigInt(pointer));
    return Buffer.from(Module.HEAPU8.subarray(pointer, pointer + bytes));
  } finally {
    Module._free(pointer);
  }
}

/** h5py marks every array of bytes as ASCII, whatever it holds, and that is nearly always UTF-8. */
export function readStrings(
  library: Library,
  dataset: Dataset,
  [first, end]: [number, number],
  encoding: string | undefined,
  notes: Notes,
): string[] {
  const { vlen, cset, size, strpad } = dataset.metadata;
  const asRead = dataset.slice([[first, end]]) as string[];
  if (vlen && cset === utf8) return asRead;
  const block = vlen ? undefined : readBytes(library, dataset, first, end);
  const decoder = cset === utf8 || encoding === undefined ? undefined : decoderFor(new Uint8Array(), encoding);
  return asRead.map((text, index) => {
    const bytes = block
      ? unpadded(block.subarray(index * size, (index + 1) * size), strpad)
      : Buffer.from(text, 'latin1');
    if (decoder) return decoder.decode(bytes);
    if (isUtf8(bytes)) return bytes.toString();
    const advice = 'If that is wrong, give --encoding.';
    notes.once(
      `bytes ${dataset.path}`,
      () => `${quote(dataset.path)} is not UTF-8, and gives ${quote(text)}. ${advice}`,
    );
    return text;
  });
}

function unpadded(item: Buffer, padding: number | undefined): Buffer {
  const isFiller = (byte: number): boolean => byte === 0 || (padding === paddings.spaces && byte === 0x20);
  const terminator = padding === paddings.zeros ? -1 : item.indexOf(0);
  const used = terminator < 0 ? item : item.subarray(0, terminator);
  return used.subarray(0, used.findLastIndex((byte) => !isFiller(byte)) + 1);
}
