/** The datasets of an HDF5 file, as named arrays. The file is opened anew for each pass over one of them. */
import type { Dataset, Group } from 'h5wasm';
import type { Metric } from '../../database/api/types.js';
import { quote } from '../../errors.js';
import type { Input } from '../input.js';
import { fileLimits } from '../limits.js';
import { Notes } from '../notes.js';
import { figure, invalid, mebibytes, tooLarge } from '../problems.js';
import { type NamedArray, rowShape } from './arrays.js';
import { checkSources, explain, type Library, openFile } from './hdf5-file.js';
import { classes, numberTypeOf, readBytes, readStrings } from './hdf5-values.js';
import { rowsPerBlock } from './matrix.js';
import { decodeNumbers, type Numbers, type NumberType } from './numbers.js';

export interface Hdf5Contents {
  arrays: NamedArray[];
  metric: Metric | undefined;
  notes: Notes;
}

/** What the reading of every dataset in a file shares. */
interface Reading {
  input: Input;
  encoding: string | undefined;
  notes: Notes;
}

const metrics = new Map<string, Metric>([
  ['euclidean', 'l2'],
  ['l2', 'l2'],
  ['angular', 'cosine'],
  ['cosine', 'cosine'],
  ['dot', 'dot'],
  ['ip', 'dot'],
]);

/** HDF5's numbers for the filters that h5wasm has built in. */
const knownFilters = new Set([1, 2, 3, 4, 5, 6]);

export async function openHdf5(input: Input, encoding?: string): Promise<Hdf5Contents> {
  const notes = new Notes();
  const bytes = await input.seekable();
  const { library, file, close } = await openFile(input);
  try {
    const arrays: NamedArray[] = [];
    for (const dataset of datasetsOf(input.name, library, file, notes)) {
      arrays.push(describe({ input, encoding, notes }, dataset, await numberTypeOf(bytes, dataset, notes)));
    }
    const distance = (file.attrs.distance ?? file.attrs.metric)?.value;
    const metric = metrics.get(String(distance).toLowerCase());
    if (distance !== undefined && !metric)
      notes.add(`The file's distance, ${quote(distance)}, is not a metric that Onyx has.`);
    return { arrays, metric, notes };
  } catch (error) {
    throw explain(input.name, error);
  } finally {
    close();
  }
}

/** Links can form a circle, so the walk is bounded. Links to other files are not followed. */
function datasetsOf(name: string, library: Library, root: Group, notes: Notes): Dataset[] {
  const datasets: Dataset[] = [];
  const groups = [root];
  for (const group of groups) {
    for (const key of group.keys()) {
      const entity = group.get(key);
      if (entity instanceof library.ExternalLink) notes.add(`Left out ${quote(key)}, a link to another file.`);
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

function describe(reading: Reading, { path, metadata, shape }: Dataset, type: NumberType | undefined): NamedArray {
  let kind: NamedArray['kind'] = 'values of another type';
  if (type) kind = 'number';
  else if (metadata.type === classes.string) kind = 'string';
  else if (metadata.type === classes.enumeration && metadata.enum_type?.members.TRUE === 1) kind = 'boolean';
  return { name: path.replace(/^\/+/, ''), shape: shape ?? [], kind, blocks: () => blocksOf(reading, path, type) };
}

async function* blocksOf(
  { input, encoding, notes }: Reading,
  path: string,
  type: NumberType | undefined,
): AsyncGenerator<Numbers | unknown[]> {
  const { library, file, close } = await openFile(input);
  try {
    const dataset = file.get(path) as Dataset;
    const place = `${input.name}, dataset ${quote(path)}`;
    checkSources(place, library, file, input.path, dataset);
    const { rows, width } = rowShape(dataset.shape ?? []);
    const step = rowsPerRead(place, dataset);
    for (let first = 0; first < rows; first += step) {
      const end = Math.min(rows, first + step);
      if (type) {
        const numbers = decodeNumbers(readBytes(library, dataset, first, end), type);
        const row = width > 1 ? firstRowOfZeros(numbers, width) : -1;
        const meaning = 'is all zeros, which is also how HDF5 gives a row that was never written.';
        if (row >= 0) notes.once(`zeros ${path}`, () => `Row ${figure(first + row + 1)} of ${quote(path)} ${meaning}`);
        yield numbers;
      } else if (dataset.metadata.type === classes.string)
        yield readStrings(library, dataset, [first, end], encoding, notes);
      else yield Array.from(dataset.slice([[first, end]]) as unknown[], Boolean);
      // The library blocks while it reads, so give signals and progress bars their turn.
      await new Promise(setImmediate);
    }
  } catch (error) {
    throw explain(input.name, error);
  } finally {
    close();
  }
}

function firstRowOfZeros(numbers: Numbers, width: number): number {
  for (let start = 0; start < numbers.length; start += width) {
    if (!numbers[start] && !numbers.subarray(start, start + width).some(Boolean)) return start / width;
  }
  return -1;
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
