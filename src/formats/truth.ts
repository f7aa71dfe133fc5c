import { asMatrix, type NamedArray } from './binary/arrays.js';
import { openBare } from './binary/bare.js';
import { fits } from './binary/detect-bare.js';
import type { Matrix } from './binary/matrix.js';
import { openNpy } from './binary/npy.js';
import { decodeNumbers, type Numbers } from './binary/numbers.js';
import { extensionOf, glimpseAt, signedFormat } from './detect.js';
import { type Input, openInput } from './input.js';
import { figure, invalid, quoteAll } from './problems.js';
import type { Source } from './types.js';

/**
 * Reads ground truth: for each query, the row numbers of its true neighbours, nearest first. It takes ivecs, DiskANN's
 * truth files, an npy file of integers, and the `neighbors` of an HDF5 or npz file.
 */
export async function readTruth(source: Source): Promise<Int32Array[]> {
  const input = await openInput(source);
  try {
    const { width, blocks } = await openTruth(input);
    if (width < 1) throw invalid(input.name, 'its lists of neighbours are empty.');
    const rows: Int32Array[] = [];
    for await (const block of blocks()) {
      for (let start = 0; start < block.length; start += width) {
        rows.push(rowNumbers(`${input.name}, row ${figure(rows.length + 1)}`, block.subarray(start, start + width)));
      }
    }
    return rows;
  } finally {
    await input.close();
  }
}

/** Some tools pad a short list with -1. */
function rowNumbers(place: string, values: Numbers): Int32Array {
  return Int32Array.from(values as ArrayLike<number | bigint>, (value) => {
    const row = Number(value);
    if (row >= -1 && row === (row | 0)) return row;
    throw invalid(place, `${value} is not the number of a row. Give a file of true neighbours.`);
  });
}

async function openTruth(input: Input): Promise<Matrix> {
  const { name } = input;
  const glimpse = await glimpseAt(input);
  const format = signedFormat(glimpse.head);
  if (format === 'npy') return asMatrix(name, await openNpy(input));
  if (format === 'npz') return neighbours(name, await (await import('./binary/npz.js')).openNpz(input));
  if (format === 'hdf5') return neighbours(name, (await (await import('./binary/hdf5.js')).openHdf5(input)).arrays);
  const extension = extensionOf(name);
  if (extension === 'ivecs') return openBare(input, 'ivecs');
  if (glimpse.head.length >= 8 && extension !== 'fbin' && extension !== 'fvecs') {
    // DiskANN writes the two counts, all the neighbours, and then perhaps as many distances.
    const file = await input.seekable();
    const [rows, width] = [glimpse.head.readUInt32LE(0), glimpse.head.readUInt32LE(4)];
    async function* blocks(): AsyncGenerator<Numbers> {
      for (let row = 0; row < rows; row += 4096) {
        yield decodeNumbers(await file.read(8 + 4 * row * width, 4 * Math.min(4096, rows - row) * width), 'i4');
      }
    }
    if ([4, 8].some((bytes) => file.size === 8 + bytes * rows * width)) return { rows, width, blocks };
    if (fits({ ...glimpse, size: file.size }, 'ivecs')) return openBare(input, 'ivecs');
  }
  throw invalid(name, "it is not ground truth, or is cut off. Give ivecs, DiskANN's truth file, npy, npz or HDF5.");
}

function neighbours(name: string, arrays: NamedArray[]): Matrix {
  const found =
    arrays.find((array) => /^neighbou?rs$/i.test(array.name)) ?? (arrays.length === 1 ? arrays[0] : undefined);
  if (found) return asMatrix(name, found);
  throw invalid(
    name,
    `it has no array "neighbors" of ground truth, only ${quoteAll(arrays.map((array) => array.name))}.`,
  );
}
