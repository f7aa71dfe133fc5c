import { decoded } from '../../search/codecs/codec.js';
import { flag, optionsOf } from '../api/arguments.js';
import type { GetOptions, Id, PartialRecord } from '../api/types.js';
import { checkIds } from '../schema/record.js';
import { joined } from '../schema/record-body.js';
import type { Serving } from '../serving/serving.js';

export interface GetRequest {
  ids: string[];
  withVector: boolean;
}

export function checkGet(ids: readonly Id[], options: GetOptions): GetRequest {
  const withVector = flag(optionsOf(options, ['withVector'], "get's options").withVector, 'withVector', true);
  return { ids: checkIds(ids), withVector };
}

export async function recordsAt(
  serving: Serving,
  slots: Uint32Array,
  withVector: boolean,
): Promise<(PartialRecord | undefined)[]> {
  const { codec } = serving.layout;
  const [records, vectors] = await Promise.all([serving.fetch(slots), withVector && serving.fetchVectors(slots)]);
  if (!vectors) return records;
  return records.map(
    (record, index) => record && joined(record, decoded(codec, vectors.subarray(index * codec.bytes))),
  );
}

/** One read for each id, whether it exists or is repeated. */
export function get(serving: Serving, { ids, withVector }: GetRequest): Promise<(PartialRecord | undefined)[]> {
  return recordsAt(serving, serving.slotsOf(ids), withVector);
}
