// Rows are dealt out to a thousand tenants, so that a filter on one of them matches 0.1% of a set.
import { Shortlist } from '../../dist/search/heap.js';
import { exactDistances } from '../../dist/search/metric.js';
import { K, loadQuestions, type PreparedSet, type Questions, streamBase } from './prepared-set.js';

const TENANTS = 1000;

/** Of a row, or of the query with that number. */
export function tenantOf(number: number): string {
  return String(number % TENANTS);
}

/** The queries, with their nearest rows among those of their own tenant. */
export function tenantQuestions(set: PreparedSet): Questions {
  if (set.count < K * TENANTS) throw new Error(`A filter needs ${K * TENANTS} records, and ${set.name} has fewer.`);
  const { queries } = loadQuestions(set);
  const lists = queries.map(() => new Shortlist(K));
  const distance = new Float64Array(1);
  let row = 0;
  for (const vector of streamBase(set)) {
    for (let number = row % TENANTS; number < queries.length; number += TENANTS) {
      exactDistances(set.metric, queries[number], vector, 1, distance);
      lists[number].offer(row, distance[0]);
    }
    row++;
  }
  return { queries, truth: lists.map((list) => Int32Array.from(list.drain().items)) };
}
