import { mapBreathing } from '../../breather.js';
import { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Condition } from '../../search/filter/condition.js';
import { matchingOrRefusal } from '../../search/filter/refusals.js';
import { invalid, optionsOf, readingFilter, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { Filter, RecordUpdate, UpdateWhereOptions } from '../api/types.js';
import { refusalOf, resultOf, type Updated } from '../commit/updates.js';
import type { Writer } from '../engine/writer.js';
import type { Resources } from '../planning/capacity.js';
import { type CheckedUpdate, checkUpdates, UPDATE_KEYS, updated } from '../schema/record-update.js';
import type { Serving } from '../serving/serving.js';
import { commitUpdates } from './update.js';

const DEFAULT_LIMIT = 100;
/** The id of a padding row, which is never stored. */
const PADDING_ID = '0';

export interface UpdateWhereRequest {
  condition: Condition;
  change: CheckedUpdate;
  limit: number;
}

export function checkUpdateWhere(
  filter: Filter,
  change: Omit<RecordUpdate, 'id'>,
  options: UpdateWhereOptions,
  dimensions: number,
): UpdateWhereRequest {
  const condition = readingFilter(filter);
  if (!condition) throw invalid('updateWhere needs a filter. To change all records, pass { $id: { $exists: true } }.');
  const keys = UPDATE_KEYS.filter((key) => key !== 'id') as (keyof typeof change)[];
  optionsOf(change, keys, 'the change');
  optionsOf(options, ['limit'], "updateWhere's options");
  return {
    condition,
    change: checkUpdates([{ ...change, id: PADDING_ID }], dimensions, () => 'The change')[0],
    limit: wholeNumber(options.limit ?? DEFAULT_LIMIT, 'limit', limits.k),
  };
}

function tooMany(count: number, limit: number): OnyxError | undefined {
  const message = `The filter matches ${count} records, more than the limit of ${limit}. Raise limit, or narrow the filter.`;
  return count > limit ? new OnyxError('TOO_LARGE', message) : undefined;
}

/** Reads and writes `rows` records whatever matches. A refused call is all padding. */
async function resolve(
  serving: Serving,
  request: UpdateWhereRequest,
  rows: number,
  withVector: boolean,
): Promise<Updated> {
  const { condition, change, limit } = request;
  const { matches, refusal: unanswerable } = await matchingOrRefusal(serving.catalog, condition);
  const count = matches.count();
  const excess = tooMany(count, limit);
  // Padding comes first: of two rows with one id the last counts, and a real record may have the padding's id.
  const found = new Uint32Array(rows).fill(NO_BLOCK);
  if (!excess) found.set([...matches], rows - count);
  const records = await mapBreathing(
    await serving.fetchWhole(found, withVector),
    (record) => record && updated(record, change),
  );
  const byId = new Map(records.flatMap((record) => (record ? [[record.id, record] as const] : [])));
  const refusal = unanswerable ?? excess ?? (await refusalOf(serving.layout.settings, [...byId.values()], byId));
  return {
    ids: records.map((record) => record?.id ?? PADDING_ID),
    slots: refusal ? found.fill(NO_BLOCK) : found,
    results: await mapBreathing(records, (record) => (record && !refusal ? resultOf(record) : undefined)),
    answers: [refusal ?? count],
  };
}

export async function updateWhere(writer: Writer, resources: Resources, request: UpdateWhereRequest): Promise<number> {
  // A job that ends meanwhile may add slots, but no records.
  const rows = Math.min(request.limit, writer.reader.layout.slots);
  const [answer] = await commitUpdates(writer, resources, {
    count: rows,
    hasVector: request.change.vector !== undefined,
    resolve: (serving, withVector) => resolve(serving, request, rows, withVector),
  });
  if (typeof answer !== 'number') throw answer;
  return answer;
}
