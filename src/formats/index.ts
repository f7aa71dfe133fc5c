/** Vector files in and out: `onyx-ann/formats`. docs/files.md describes each format. */
export { readGraph } from './graph.js';
export { fileLimits } from './limits.js';
export { openVectors } from './reader.js';
export { readTruth } from './truth.js';
export type {
  Columns,
  ColumnType,
  Description,
  ExportFormat,
  Graph,
  ImportFormat,
  ReadOptions,
  Source,
  Survey,
  SurveyOptions,
  VectorReader,
  WriteOptions,
  Written,
} from './types.js';
export { exportFormats, importFormats } from './types.js';
export { exportFormatOf, writeRecords } from './writer.js';
