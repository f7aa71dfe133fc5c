// Searches at the default effort, as the runs that write need them.
import { setImmediate } from 'node:timers/promises';
import type { Collection } from '../../dist/index.js';
import { loadQuestions, loadTextLengths, type PreparedSet, recallOf } from '../data/prepared-set.js';
import { Latencies, type Percentiles } from '../measure/latencies.js';

/** One caller searches without a pause. Each search first yields to the event loop, so a stall there counts against it. */
export async function searchWhile(
  collection: Collection,
  set: PreparedSet,
  goesOn: () => boolean,
): Promise<Percentiles> {
  const { queries } = loadQuestions(set);
  const latencies = new Latencies();
  for (let number = 0; goesOn(); number++) {
    await latencies.time(() => setImmediate().then(() => collection.search(queries[number % queries.length])));
  }
  return latencies.percentiles();
}

/** Recall, where `rowOf` says which row each id holds. It throws at a hit that has another row's text. */
export function recallWith(collection: Collection, set: PreparedSet, rowOf: (id: number) => number): Promise<number> {
  const lengths = set.text && loadTextLengths(set);
  const search = async (query: Float32Array): Promise<number[]> =>
    (await collection.search(query)).map(({ id, text }) => {
      const row = rowOf(Number(id));
      if (text?.length !== lengths?.[row]) throw new Error(`Record ${id} does not have the text last written to it.`);
      return row;
    });
  return recallOf(loadQuestions(set), search, 8);
}
