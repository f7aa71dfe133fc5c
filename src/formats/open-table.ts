import { arraysTable, asMatrix } from './binary/arrays.js';
import { isBare, openBare } from './binary/bare.js';
import { matrixTable } from './binary/matrix.js';
import { openNpy } from './binary/npy.js';
import { isWord2vecBinary, openWord2vec } from './binary/word2vec.js';
import { detectFormat, glimpseAt } from './detect.js';
import type { Input } from './input.js';
import { invalid } from './problems.js';
import type { Table } from './table/table.js';
import { openWordVectors } from './text/word-vectors.js';
import type { ImportFormat, ReadOptions, TableOptions } from './types.js';

const formatsWithText: ImportFormat[] = ['csv', 'tsv', 'json', 'jsonl', 'parquet'];

/** Hands a file to its format's reader. Those that need a library are loaded only now. */
export async function openTable(input: Input, options: TableOptions): Promise<Table> {
  const { name } = input;
  const glimpse = await glimpseAt(input);
  const format = options.format ?? detectFormat(glimpse, options);
  if (options.textOnly && !formatsWithText.includes(format)) {
    throw invalid(name, `its format is ${format}, and text is read from ${formatsWithText.join(', ')}. Convert it.`);
  }
  if (isBare(format) || format === 'npy' || format === 'text') refuseColumns(name, format, options);
  if (format !== 'csv' && format !== 'tsv' && Object.keys(options.columnTypes ?? {}).length > 0) {
    throw invalid(name, `the format ${format} gives its own types. Leave out --column-type.`);
  }
  if (isBare(format)) return matrixTable(name, format, await openBare(input, format));
  switch (format) {
    case 'npy':
      return matrixTable(name, format, asMatrix(name, await openNpy(input)));
    case 'npz':
      return arraysTable(name, format, await (await import('./binary/npz.js')).openNpz(input), options);
    case 'hdf5': {
      const { arrays, metric, notes } = await (await import('./binary/hdf5.js')).openHdf5(input, options.encoding);
      return { ...(await arraysTable(name, format, arrays, options, notes)), metric };
    }
    case 'parquet':
      return (await import('./binary/parquet.js')).openParquet(input, options);
    case 'csv':
    case 'tsv':
      return (await import('./text/csv.js')).openCsv(input, options);
    case 'text':
      return isWord2vecBinary(glimpse.head) ? openWord2vec(input, options) : openWordVectors(input, options);
    case 'json':
    case 'jsonl':
      return (await import('./text/json.js')).openJson(input, options);
  }
}

/** Ignoring such a flag would import other records than the user asked for. */
function refuseColumns(name: string, format: ImportFormat, options: ReadOptions): void {
  for (const role of ['id', 'vector', 'text'] as const) {
    const column = options[`${role}Column`];
    if (column === undefined || column === 'none' || (format === 'text' && role === 'id' && column === 'word'))
      continue;
    throw invalid(name, `the format ${format} has no named columns. Leave out --${role}-column.`);
  }
}
