import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { Dataset, File, Group } from 'h5wasm';
import type { Metric } from '../../database/api/types.js';
import { OnyxError, quote } from '../../errors.js';
import type { Input } from '../input.js';
import { fileLimits } from '../limits.js';
import { damaged, figure, invalid, mebibytes, tooLarge } from '../problems.js';
import { type NamedArray, rowShape } from './arrays.js';
import { rowsPerBlock } from './matrix.js';
import { decodeNumbers, isNumberType, type Numbers, type NumberType } from './numbers.js';

type Library = typeof import('h5wasm');

interface OpenFile {
  library: Library;
  file: File;
  close(): void;
}

export interface Hdf5Contents {
  arrays: NamedArray[];
  metric: Metric | undefined;
  notes: string[];
}

const metrics = new Map<string, Metric>([
  ['euclidean', 'l2'],
  ['l2', 'l2'],
  ['angular', 'cosine'],
  ['cosine', 'cosine'],
  ['dot', 'dot'],
  ['ip', 'dot'],
]);

/** HDF5's numbers for the classes of types, and for the filters that h5wasm has built in. */
const classes = { integer: 0, float: 1, string: 3, enumeration: 8 };
const knownFilters = new Set([1, 2, 3, 4, 5, 6]);

/**
 * A failure leaves the library with the file half open, and it would fail again even on a repaired copy. This count is
 * part of the address that we import, so that the next read gets a new instance.
 */
let failures = 0;

export async function openHdf5(input: Input): Promise<Hdf5Contents> {
  const { library, file, close } = await openFile(input);
  try {
    const arrays = datasetsOf(input.name, library, file).map((dataset) => describe(input, dataset));
    const distance = (file.attrs.distance ?? file.attrs.metric)?.value;
    const metric = metrics.get(String(distance).toLowerCase());
    const unknown = distance !== undefined && metric === undefined;
    return {
      arrays,
      metric,
      notes: unknown ? [`The file's distance, ${quote(distance)}, is not a metric that Onyx has.`] : [],
    };
  } catch (error) {
    throw explain(input.name, error);
  } finally {
    close();
  }
}

/** h5wasm's Node build reads the disk. Its browser build has a file system in memory, which keeps a pipe off the disk. */
async function openFile(input: Input): Promise<OpenFile> {
  const library: Library = await import(
    `${import.meta.resolve(input.path ? '#h5wasm/disk' : '#h5wasm/memory')}?${failures}`
  );
  const module = await library.ready;
  module.activate_throwing_error_handler();
  const path = input.path ? resolve(input.path) : `/${randomUUID()}`;
  if (!input.path) module.FS.writeFile(path, await input.hold(), { canOwn: true } as object);
  const forget = (): void => {
    if (!input.path) module.FS.unlink(path);
  };
  try {
    const file = new library.File(path, 'r');
    const close = (): void => {
      try {
        file.close();
      } catch {
        // It was only read, so nothing is lost; and the failure that led here is the one to report.
        failures++;
      }
      forget();
    };
    return { library, file, close };
  } catch (error) {
    forget();
    throw explain(input.name, error);
  }
}

/** HDF5 reports a whole stack of calls, and the innermost says the most. */
function explain(name: string, error: unknown): OnyxError {
  if (error instanceof OnyxError) return error;
  failures++;
  const calls = error instanceof Error ? [...error.message.matchAll(/ in \w+\(\): (.+)/g)] : [];
  return damaged(name, 'HDF5', calls.at(-1)?.[1] ?? error);
}

/** Links can form a circle, so the walk is bounded. Links to other files are not followed. */
function datasetsOf(name: string, library: Library, root: Group): Dataset[] {
  const datasets: Dataset[] = [];
  const groups = [root];
  for (const group of groups) {
    for (const entity of group.keys().map((key) => group.get(key))) {
      if (entity instanceof library.Dataset) datasets.push(entity);
      else if (entity instanceof library.Group && entity.path.split('/').length <= 8) groups.push(entity);
      if (datasets.length + groups.length > fileLimits.columns) {
        throw tooLarge(
          name,
          `it has more than the limit of ${figure(fileLimits.columns)} datasets. Stack the vectors into one.`,
        );
      }
    }
  }
  return datasets;
}

function numberTypeOf({ metadata: { type, signed, size } }: Dataset): NumberType | undefined {
  const code = `${type === classes.float ? 'f' : signed ? 'i' : 'u'}${size}`;
  return (type === classes.integer || type === classes.float) && isNumberType(code) ? code : undefined;
}

function describe(input: Input, dataset: Dataset): NamedArray {
  const { path, metadata } = dataset;
  let kind: NamedArray['kind'] = 'values of another type';
  if (numberTypeOf(dataset)) kind = 'number';
  else if (metadata.type === classes.string) kind = 'string';
  else if (metadata.type === classes.enumeration && metadata.enum_type?.members.TRUE === 1) kind = 'boolean';
  return {
    name: path.replace(/^\/+/, ''),
    shape: dataset.shape ?? [],
    kind,
    blocks: () => blocksOf(input, path, kind),
  };
}

async function* blocksOf(input: Input, path: string, kind: NamedArray['kind']): AsyncGenerator<Numbers | unknown[]> {
  const { library, file, close } = await openFile(input);
  try {
    const dataset = file.get(path) as Dataset;
    const { rows } = rowShape(dataset.shape ?? []);
    const step = rowsPerRead(`${input.name}, dataset ${quote(path)}`, dataset);
    for (let first = 0; first < rows; first += step) {
      const end = Math.min(rows, first + step);
      const type = numberTypeOf(dataset);
      if (type) yield readNumbers(library, dataset, type, first, end);
      else {
        const values = dataset.slice([[first, end]]) as unknown[];
        yield kind === 'boolean' ? Array.from(values, Boolean) : values;
      }
      // The library blocks while it reads, so give signals and progress bars their turn.
      await new Promise(setImmediate);
    }
  } catch (error) {
    throw explain(input.name, error);
  } finally {
    close();
  }
}

/** A chunk is unpacked whole for every read that touches it, so reads follow the chunks as far as memory allows. */
function rowsPerRead(place: string, { metadata, filters }: Dataset): number {
  const stranger = filters.find((filter) => !knownFilters.has(filter.id));
  if (stranger) throw invalid(place, `it is packed with ${quote(stranger.name)}. Save it with gzip or no compression.`);
  const rowBytes = rowShape(metadata.shape ?? []).width * metadata.size;
  const chunks = metadata.chunks ?? [1];
  if (Math.max(rowBytes, chunks[0] * rowShape(chunks).width * metadata.size) > fileLimits.blockBytes) {
    throw tooLarge(
      place,
      `its chunks are over the limit of ${mebibytes(fileLimits.blockBytes)}. Save it with smaller ones.`,
    );
  }
  return Math.min(Math.ceil(rowsPerBlock(rowBytes) / chunks[0]) * chunks[0], 128 * rowsPerBlock(rowBytes));
}

/** `Dataset.slice` does not know half floats, so this takes the bytes, which HDF5 gives in this machine's order. */
function readNumbers({ Module }: Library, dataset: Dataset, type: NumberType, first: number, end: number): Numbers {
  const counts = [end - first, ...(dataset.shape ?? []).slice(1)];
  const bytes = counts.reduce((product, count) => product * count, dataset.metadata.size);
  const pointer = Module._malloc(bytes);
  try {
    const offsets = counts.map((_, axis) => BigInt(axis === 0 ? first : 0));
    const strides = counts.map(() => 1n);
    Module.get_dataset_data(dataset.file_id, dataset.path, counts.map(BigInt), offsets, strides, BigInt(pointer));
    return decodeNumbers(Module.HEAPU8.subarray(pointer, pointer + bytes), type);
  } finally {
    Module._free(pointer);
  }
}
