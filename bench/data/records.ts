// A set's rows as records: each vector with its text, if the set has any.
import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Matrix } from './matrix.js';
import { type PreparedSet, streamPieces } from './prepared-set.js';

export interface Batch {
  firstRow: number;
  vectors: Matrix;
  texts: string[] | undefined;
}

/** The first lines of a file that has one JSON string on each. */
export async function* streamTexts(path: string, count: number): AsyncGenerator<string> {
  const input = createReadStream(path);
  try {
    let done = 0;
    for await (const line of createInterface({ input })) {
      yield JSON.parse(line);
      if (++done === count) return;
    }
    throw new Error(`${path} has ${done} lines, but the set has ${count} vectors.`);
  } finally {
    input.destroy();
  }
}

export async function* streamBatches(set: PreparedSet, batchRows: number): AsyncGenerator<Batch> {
  const { text } = set;
  const lines = text && streamTexts(text.path, set.count);
  let firstRow = 0;
  for (const vectors of streamPieces(set, batchRows)) {
    const texts: string[] = [];
    while (lines && texts.length < vectors.count) texts.push((await lines.next()).value);
    yield { firstRow, vectors, texts: text && texts };
    firstRow += vectors.count;
  }
  await lines?.return(undefined);
}
