import type { ImportRecord, Metric } from '../database/api/types.js';

/** The formats that can be read. `csv` takes any usual delimiter, and `text` is GloVe's and word2vec's. */
export const importFormats = Object.freeze([
  'fvecs',
  'bvecs',
  'ivecs',
  'fbin',
  'u8bin',
  'i8bin',
  'f16bin',
  'bf16bin',
  'npy',
  'npz',
  'parquet',
  'hdf5',
  'csv',
  'tsv',
  'text',
  'json',
  'jsonl',
] as const);
/** One of `importFormats`. */
export type ImportFormat = (typeof importFormats)[number];

/** The formats that can be written. `npy` and `fbin` hold the vectors alone. */
export const exportFormats = Object.freeze(['jsonl', 'parquet', 'csv', 'npy', 'fbin'] as const);
/** One of `exportFormats`. */
export type ExportFormat = (typeof exportFormats)[number];

/** A path, or a stream of bytes such as standard input, with the name that messages give it. Either may be gzipped. */
export type Source = string | { name: string; stream: AsyncIterable<Uint8Array> };

export const columnTypes: readonly ColumnType[] = ['string', 'number', 'decimal-comma'];
/** How the cells of a CSV column are read: as written, as numbers such as 1,234.5, or as numbers such as 1.234,5. */
export type ColumnType = 'string' | 'number' | 'decimal-comma';

/** How to read, where the files do not say. Messages name each by its flag: `idColumn` is `--id-column`. */
export interface ReadOptions {
  /** By default it is told from each file's content and name. */
  format?: ImportFormat;
  /** The column of ids, or `none` to number the records. Like the next two, it may be a path such as `payload.url`. */
  idColumn?: string;
  /** The column of vectors; or, where they are spread over columns, `FIRST..LAST`. */
  vectorColumn?: string;
  /** The column of text, or `none` to keep every such column as metadata. */
  textColumn?: string;
  /** The array to read from an HDF5 or npz file, or the key that holds the records in a JSON object. */
  dataset?: string;
  /** Whether the first row of a CSV file names the columns. By default that is told from its cells. */
  header?: boolean;
  /** The types of some columns of a CSV file, by name. By default they are told from the cells. */
  columnTypes?: Record<string, ColumnType>;
  /** The path of a TSV file with a line of labels for each vector, as TensorBoard's projector has. */
  labels?: string;
  /** The character set of text that is not UTF-8 or UTF-16, such as `windows-1252`. */
  encoding?: string;
  /** Reading `queries` takes the `test` set of a file that has one, in place of `train`. Default `records`. */
  purpose?: 'records' | 'queries';
  /** Stops the opening and any later reading, even while a pipe is stalled. They then reject with the signal's reason. */
  signal?: AbortSignal;
}

/** What the readers take among themselves. */
export interface TableOptions extends ReadOptions {
  /** The table must have text, and needs no vectors. Any that it has are left out. */
  textOnly?: boolean;
}

/** Which columns play which part. */
export interface Columns {
  /** Absent if the records have no ids. */
  id?: string;
  /** A column's or dataset's name, or `FIRST..LAST`. Absent if the format has no names. */
  vector?: string;
  /** Absent if the records have no text. */
  text?: string;
  /** The metadata's keys, as far as the first rows show. */
  metadata: string[];
}

/** What was understood from the start of the files. With several, `format` and `columns` are the first one's. */
export interface Description {
  /** The files' names, in the order in which they are read. */
  files: string[];
  /** The format that was given or told from the content. */
  format: ImportFormat;
  /** Set where `format` does not say it all: `word2vec binary` is a kind of `text`, `TensorBoard projector` of `tsv`. */
  variant?: string;
  /** The number of records, if the headers give it. */
  rows: number | undefined;
  /** The length of every vector. */
  dimensions: number;
  /** Where ids, vectors, text and metadata come from. */
  columns: Columns;
  /** The metric, if a file names one. */
  metric: Metric | undefined;
  /** Whether there are only vectors: no ids, text or metadata. */
  bare: boolean;
  /** Whether the records can be read more than once. A pipe's cannot, unless its format made us hold it in memory. */
  rereadable: boolean;
  /** What the user should be told, a sentence each: a column left out, a title skipped. Reading may add to it. */
  notes: string[];
}

/** What `survey` takes. */
export interface SurveyOptions {
  /** Called now and then with the rows checked so far, and their total if it is known. */
  onProgress?: (rows: number, total: number | undefined) => void;
  /** Stops the survey, which then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** What a whole pass over the files found. */
export interface Survey {
  /** The number of records. */
  rows: number;
  /** The largest record's id, text and metadata, in bytes. A record with no id is counted with one of ten digits. */
  largestRecordBytes: number;
  /** Rows whose id an earlier row has too. An import keeps the last of each. */
  repeatedIds: number;
  /** What the user should be told besides the description's notes, a sentence each. */
  notes: string[];
}

/** One or more open files of records, all with the same dimensions. */
export interface VectorReader {
  /** What was understood on opening. */
  readonly description: Description;
  /** Reads and checks every record, keeping none. Refused unless `description.rereadable`. */
  survey(options?: SurveyOptions): Promise<Survey>;
  /** The records in file order, checked as they are read. Vectors are `Float32Array`s that the caller may keep. */
  records(): AsyncIterable<ImportRecord>;
  /** Frees what is held in memory, and ends any streams. It does not wait for one that is stalled. */
  close(): Promise<void>;
}

/** A graph that DiskANN built. It can be passed as `import`'s `graph` option, and iterated more than once. */
export interface Graph extends AsyncIterable<Uint32Array> {
  /** The number of nodes, which must be the number of records. */
  nodes: number;
  /** The most edges that any node has. */
  degree: number;
}

/** What `writeRecords` takes. */
export interface WriteOptions {
  /** By default it is told from the file's name, and is `jsonl` for a stream or a name with no extension. */
  format?: ExportFormat;
  /** The vectors' length, for the header of an `npy` or `fbin` file with no records. */
  dimensions?: number;
  /** The number of records. `npy` and `fbin` begin with it, so they need it unless they go to a plain file. */
  count?: number;
  /** Called now and then with the rows written so far. */
  onProgress?: (rows: number) => void;
  /** Stops the export, which then leaves no file and rejects with the signal's reason. */
  signal?: AbortSignal;
}

/** What `writeRecords` wrote. */
export interface Written {
  /** The format that was given or told from the name. */
  format: ExportFormat;
  /** The number of records. */
  rows: number;
  /** How many CSV cells got an apostrophe in front, so that no spreadsheet runs them. Absent if none did. */
  guardedCells?: number;
}
