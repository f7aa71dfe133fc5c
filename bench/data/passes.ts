// Endless writes from a finite set. Each pass gives every row another id, so each upsert changes its record's vector
// and text, and after a whole pass the collection holds the set again, and its true neighbours still apply.
import { row } from './matrix.js';
import type { PreparedSet } from './prepared-set.js';
import { streamBatches } from './records.js';

export interface Upsert {
  id: number;
  vector: Float32Array;
  text: string | undefined;
}

/** No small multiple of this share is near a whole number, so an id does not soon get its old row back. */
const SHIFT_SHARE = 0.382;

function shiftOf(count: number, pass: number): number {
  return (pass * Math.floor(SHIFT_SHARE * count)) % count;
}

/** In pass 0, as in an import, a record's id is its row. */
export function idInPass(count: number, pass: number, rowNumber: number): number {
  return (rowNumber + shiftOf(count, pass)) % count;
}

export function rowInPass(count: number, pass: number, id: number): number {
  return (id + count - shiftOf(count, pass)) % count;
}

async function* upsertsFrom(set: PreparedSet, firstPass: number): AsyncGenerator<Upsert, never> {
  for (let pass = firstPass; ; pass++) {
    for await (const { firstRow, vectors, texts } of streamBatches(set, 100)) {
      for (let at = 0; at < vectors.count; at++) {
        yield { id: idInPass(set.count, pass, firstRow + at), vector: row(vectors, at), text: texts?.[at] };
      }
    }
  }
}

export class Passes {
  private readonly upserts: AsyncGenerator<Upsert, never>;
  taken = 0;

  constructor(set: PreparedSet, firstPass: number) {
    this.upserts = upsertsFrom(set, firstPass);
  }

  async take(count: number): Promise<Upsert[]> {
    this.taken += count;
    const batch: Upsert[] = [];
    while (batch.length < count) batch.push((await this.upserts.next()).value);
    return batch;
  }
}
