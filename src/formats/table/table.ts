import { limits } from '../../database/api/limits.js';
import type { ImportRecord, Metric } from '../../database/api/types.js';
import type { Notes } from '../notes.js';
import { figure, invalid, tooLarge } from '../problems.js';
import type { Columns, ImportFormat } from '../types.js';

/** One file, understood: what every format's reader returns. */
export interface Table {
  format: ImportFormat;
  variant?: string;
  rows: number | undefined;
  dimensions: number;
  columns: Columns;
  metric?: Metric;
  bare: boolean;
  /** Whether the id column is only our guess, which a repeated id proves wrong. */
  guessedId?: boolean;
  notes: Notes;
  /** Checked records, from the start. */
  batches(): AsyncIterable<ImportRecord[]>;
}

export function checkDimensions(place: string, dimensions: number): void {
  if (dimensions < 1) throw invalid(place, 'its vectors are empty.');
  if (dimensions <= limits.dimensions) return;
  throw tooLarge(
    place,
    `its vectors have ${figure(dimensions)} dimensions, and the limit is ${figure(limits.dimensions)}. ` +
      'Check that each row is one vector.',
  );
}
