// Many tenants in one collection: a search of one tenant's records, against a search of them all.
import type { Collection, SearchOptions } from '../../dist/index.js';
import { type Matrix, readMatrix, readQueries, row, rows, standardFiles } from '../data/data-set.js';
import { quantile, timeCallers } from '../measure/timing.js';
import { type Home, openHome } from './home.js';

const RECORDS_EACH = 100;
const QUERIES = 1000;
const CHECKED_QUERIES = 100;
const TURNS = { rounds: 5, seconds: 2 };
const K = 10;

function squaredDistance(left: Float32Array, right: Float32Array): number {
  let total = 0;
  for (let axis = 0; axis < left.length; axis++) total += (left[axis] - right[axis]) ** 2;
  return total;
}

/** Against every record of the tenant, which are those whose row leaves that remainder. */
async function tenantRecall(collection: Collection, base: Matrix, queries: Float32Array[]): Promise<number> {
  const tenants = base.count / RECORDS_EACH;
  let found = 0;
  for (const [tenant, query] of queries.slice(0, CHECKED_QUERIES).entries()) {
    const own = Array.from({ length: RECORDS_EACH }, (_, at) =>
      squaredDistance(query, row(base, tenant + at * tenants)),
    );
    const bound = own.sort((left, right) => left - right)[K - 1];
    const hits = await collection.search(query, { filter: { tenant: `t${tenant}` } });
    found += hits.filter(({ id }) => squaredDistance(query, row(base, Number(id))) <= bound).length;
  }
  return found / (K * CHECKED_QUERIES);
}

export async function measureShared(home: Home, sets: string, count: number): Promise<object> {
  const files = standardFiles(sets, 'sift');
  const [base, queries] = [await readMatrix(files.base, count), rows(await readQueries(files, QUERIES))];
  const tenants = base.count / RECORDS_EACH;
  const database = await openHome(home);
  const settings = { dimensions: base.dimensions, metric: 'l2', vectorType: 'float16', maxRecordBytes: 48 } as const;
  const collection = await database.createCollection('all', { ...settings, filterFields: { tenant: 'keyword' } });
  await collection.import(rows(base).map((vector, id) => ({ id, vector, metadata: { tenant: `t${id % tenants}` } })));
  const lanes: Record<string, (index: number) => SearchOptions> = {
    unfiltered: () => ({}),
    oneTenant: (index) => ({ filter: { tenant: `t${index % tenants}` } }),
  };
  const medians: Record<string, number[]> = { unfiltered: [], oneTenant: [] };
  for (let round = 0; round < TURNS.rounds; round++) {
    for (const [name, optionsOf] of Object.entries(lanes)) {
      const operate = (index: number): unknown => collection.search(queries[index % QUERIES], optionsOf(index));
      medians[name].push((await timeCallers({ operate }, 1, TURNS.seconds)).medianMs);
    }
  }
  const recall = await tenantRecall(collection, base, queries);
  await database.close();
  const [unfilteredMs, oneTenantMs] = Object.values(medians).map((all) => quantile(all, 0.5));
  return { records: base.count, tenants, unfilteredMs, oneTenantMs, tenantRecall: recall };
}
