import { flag, optionsOf } from '../api/arguments.js';
import type { GetOptions, Id, PartialRecord } from '../api/types.js';
import { checkIds } from '../schema/record.js';
import type { Serving } from '../serving/serving.js';

export interface GetRequest {
  ids: string[];
  withVector: boolean;
}

export function checkGet(ids: readonly Id[], options: GetOptions): GetRequest {
  const withVector = flag(optionsOf(options, ['withVector'], "get's options").withVector, 'withVector', true);
  return { ids: checkIds(ids), withVector };
}

/** One read for each id, whether it exists or is repeated. */
export function get(serving: Serving, { ids, withVector }: GetRequest): Promise<(PartialRecord | undefined)[]> {
  return serving.fetchWhole(serving.slotsOf(ids), withVector);
}
