/**
 * The reader that callers hold: one or more files, each understood as a `Table`, read one after another. Opening reads
 * only the start of each. Every pass then streams them again, so no file is held open in between.
 */

import type { ImportRecord } from '../database/api/types.js';
import { recordBytes } from '../database/schema/record.js';
import { OnyxError, quote } from '../errors.js';
import { checkOptions } from './check-options.js';
import { type Input, openInput } from './input.js';
import { openLabelled, pairLabels } from './labels.js';
import { closedReader } from './pipe.js';
import { EmptyFile, figure, invalid } from './problems.js';
import { reporterOf } from './progress.js';
import { SeenIds } from './table/seen-ids.js';
import type { Table } from './table/table.js';
import type { Description, ReadOptions, Source, Survey, SurveyOptions, VectorReader } from './types.js';

interface Part {
  input: Input;
  table: Table;
}

/** As long as any id that a collection's counter will give. */
const longestNumber = '9999999999';

/** Opens files of vectors and reads enough of each to describe it. Several are read one after another, as one. */
export async function openVectors(
  sources: Source | readonly Source[],
  options: ReadOptions = {},
): Promise<VectorReader> {
  checkOptions(options);
  const [list, paired] = pairLabels(Array.isArray(sources) ? sources : [sources], options);
  if (list.length === 0) throw new OnyxError('INVALID_ARGUMENT', 'Name at least one file to read.');
  if (list.length > 1 && paired.labels !== undefined) {
    throw new OnyxError('INVALID_ARGUMENT', '--labels belongs to one file of vectors. Import them one by one.');
  }
  const parts: Part[] = [];
  const empty: EmptyFile[] = [];
  try {
    for (const source of list) {
      options.signal?.throwIfAborted();
      const input = await openInput(source, options.signal);
      try {
        parts.push({ input, table: await openLabelled(input, paired) });
        if (list.length > 1) input.release();
      } catch (error) {
        await input.close();
        if (!(error instanceof EmptyFile)) throw error;
        empty.push(error);
      }
    }
    if (parts.length === 0) throw empty[0];
    for (const part of parts) checkAlike(parts[0], part);
    return new Reader(parts, describe(parts, empty), options.signal);
  } catch (error) {
    for (const { input } of parts) await input.close();
    options.signal?.throwIfAborted();
    throw error;
  }
}

function checkAlike(first: Part, { input, table }: Part): void {
  const remedy = 'Import them separately.';
  if (table.dimensions !== first.table.dimensions) {
    const cause = `its vectors have ${table.dimensions} dimensions, but those of ${first.input.name} have ${first.table.dimensions}.`;
    throw invalid(input.name, `${cause} ${remedy}`);
  }
  if ((table.columns.id === undefined) !== (first.table.columns.id === undefined)) {
    throw invalid(input.name, `only one of this file and ${first.input.name} has ids. ${remedy} Or give --id-column.`);
  }
  if (table.metric && first.table.metric && table.metric !== first.table.metric) {
    throw invalid(
      input.name,
      `its metric is ${table.metric}, but that of ${first.input.name} is ${first.table.metric}. ${remedy}`,
    );
  }
}

function describe(parts: Part[], empty: EmptyFile[]): Description {
  const tables = parts.map((part) => part.table);
  const { format, variant, dimensions, columns } = tables[0];
  const counted = tables.every((table) => table.rows !== undefined);
  return {
    files: parts.map((part) => part.input.name),
    format,
    ...(variant && { variant }),
    rows: counted ? tables.reduce((sum, table) => sum + (table.rows ?? 0), 0) : undefined,
    dimensions,
    columns,
    metric: tables.find((table) => table.metric)?.metric,
    bare: tables.every((table) => table.bare),
    rereadable: parts.every((part) => part.input.rereadable),
    notes: [...new Set(tables.flatMap((table) => table.notes.sentences)), ...empty.map((error) => error.message)],
  };
}

class Reader implements VectorReader {
  readonly description: Description;
  readonly #parts: Part[];
  readonly #signal: AbortSignal | undefined;
  #closed = false;

  constructor(parts: Part[], description: Description, signal: AbortSignal | undefined) {
    this.#signal = signal;
    this.#parts = parts;
    this.description = description;
  }

  async survey({ onProgress, signal }: SurveyOptions = {}): Promise<Survey> {
    const { bare, rereadable, rows: total } = this.description;
    if (!rereadable) throw new OnyxError('INVALID_ARGUMENT', 'A pipe can be read only once, so it cannot be surveyed.');
    const report = reporterOf(onProgress);
    const seen = new SeenIds();
    let rows = 0;
    let largestRecordBytes = bare ? longestNumber.length : 0;
    for await (const batch of this.#batches(seen)) {
      signal?.throwIfAborted();
      for (const record of bare ? [] : batch) {
        const bytes = recordBytes({ ...record, id: String(record.id ?? longestNumber) });
        largestRecordBytes = Math.max(largestRecordBytes, bytes);
      }
      rows += batch.length;
      report(rows, total);
    }
    const note =
      `${figure(seen.repeats)} of ${figure(rows)} rows repeat an earlier id, such as ${quote(seen.firstRepeat)}, and only the last ` +
      'row with each id is kept. To keep them all, give --id-column none or another column.';
    return { rows, largestRecordBytes, repeatedIds: seen.repeats, notes: seen.repeats > 0 ? [note] : [] };
  }

  async *records(): AsyncGenerator<ImportRecord> {
    const guessed = this.#parts.some((part) => part.table.guessedId);
    for await (const batch of this.#batches(guessed ? new SeenIds() : undefined)) {
      for (const record of batch) yield record;
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { input } of this.#parts) await input.close();
  }

  /** Passes on the notes that reading adds, and lets an abort outrank whatever failure it caused. */
  async *#batchesOf(table: Table): AsyncGenerator<ImportRecord[]> {
    const { notes } = this.description;
    try {
      for await (const batch of table.batches()) {
        this.#signal?.throwIfAborted();
        notes.push(...table.notes.sentences.filter((sentence) => !notes.includes(sentence)));
        yield batch;
      }
    } catch (error) {
      this.#signal?.throwIfAborted();
      throw error;
    }
  }

  async *#batches(seen: SeenIds | undefined): AsyncGenerator<ImportRecord[]> {
    for (const { input, table } of this.#parts) {
      if (this.#closed) throw closedReader();
      let rows = 0;
      for await (const batch of this.#batchesOf(table)) {
        for (const { id } of seen ? batch : []) {
          rows++;
          if (id === undefined || seen?.add(String(id)) || !table.guessedId) continue;
          const cause = `column ${quote(table.columns.id)} was taken for the ids, but ${quote(id)} comes twice.`;
          throw invalid(
            `${input.name}, record ${figure(rows)}`,
            `${cause} Give --id-column: a column, or none to number the records.`,
          );
        }
        yield batch;
      }
      if (this.#parts.length > 1) input.release();
    }
  }
}
