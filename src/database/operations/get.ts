import { allowFor } from '../../clock/costs.js';
import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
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
  const checked = checkIds(ids);
  allowFor('item', checked.length);
  return { ids: checked, withVector };
}

/** A live slot that follows from an id's hash, if there is any. The lowest slots are used first, so one is near. */
function standIn({ live, count }: Catalog, hashWord: number): number {
  return count === 0 ? NO_BLOCK : live.nextMember(hashWord % count);
}

/**
 * One read for each id, whether it exists or is repeated. For one that is missing, some other record is read, parsed and
 * dropped, so that a miss takes as long as a hit.
 */
export async function get(serving: Serving, { ids, withVector }: GetRequest): Promise<(PartialRecord | undefined)[]> {
  const { catalog } = serving;
  const hashes = catalog.hash.all(ids);
  const slots = catalog.slotsOf(hashes);
  const read = slots.map((slot, index) => {
    const other = standIn(catalog, hashes[index * HASH_WORDS]);
    return slot === NO_BLOCK ? other : slot;
  });
  const records = await serving.fetchWhole(read, withVector);
  return records.map((record, index) => (slots[index] === NO_BLOCK ? undefined : record));
}
