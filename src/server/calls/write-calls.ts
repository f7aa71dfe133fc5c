/**
 * The calls that write. A router sends only a shard's own rows and says how many they stand for; the rest are added here,
 * as rows that cost the same requests and change nothing.
 */

import type { Filter, ImportRecord, NewRecord, RecordUpdate } from '../../index.js';
import { isCount, listOf, objectWith, optional } from '../../json-checks.js';
import { PADDING_RECORD } from '../../sharding.js';
import type { Served } from '../collections/served-collections.js';
import { everything } from '../qdrant/filter.js';
import { partKey } from '../qdrant/parts.js';
import { type Edit, type EditStep, editOf, watched } from '../writes/edits.js';
import { nobody } from '../writes/selector.js';
import { filledUp, type Handler, type Incoming, rowCount, writableFor } from './handler.js';
import { badMessage, type Row } from './message.js';
import { idOf, recordToWrite } from './rows.js';

/** An update with no vector, as the body of its row. Its edits are places in the call's list of steps. */
export type SentUpdate = Omit<RecordUpdate, 'vector' | 'edit'> & { edits?: number[] };

const nothing: Filter = { $not: everything };

/** A call that names a session is made under that session's lock, and would wait for ever for a turn of its own. */
function inTurn<Result>({ head }: Incoming, { shared }: Served, work: () => Promise<Result>): Promise<Result> {
  return head.session === undefined ? shared.write(work) : work();
}

/** A search must know if any point lacks its dense vector. */
export function noted(record: ImportRecord, { shared }: Served): ImportRecord {
  if (record.metadata?.[partKey] === 'bare') shared.noteBarePoint();
  return record;
}

interface WriteArguments {
  deleteWhere?: Filter;
  /** Another shard cannot answer the filter, so this one makes the same requests and changes nothing. */
  isRefused?: boolean;
  /** How many of the rows are ids to delete. The records follow them. */
  idRows?: number;
  deletes?: number;
  upserts?: number;
}

const write: Handler<WriteArguments> = async (incoming) => {
  const [{ head, rows }, served] = [incoming, await writableFor(incoming)];
  const kept = head.isRefused ? [] : rows;
  const records = kept.slice(head.idRows ?? 0).map((row) => noted(recordToWrite(row), served) as NewRecord);
  const batch = {
    deleteWhere: head.isRefused ? nothing : head.deleteWhere,
    delete: filledUp(kept.slice(0, head.idRows ?? 0).map(idOf), head.deletes, nobody),
    upsert: filledUp(records, head.upserts, PADDING_RECORD),
  };
  return { head: await inTurn(incoming, served, () => served.collection.write(batch)) };
};

function sentUpdateIn(row: Row | undefined, stepCount: number): SentUpdate {
  const isSound = objectWith({ edits: optional(listOf((place) => isCount(place) && (place as number) < stepCount)) });
  try {
    const update = JSON.parse(row?.body.toString() ?? '');
    if (isSound(update)) return update;
  } catch {
    // The same refusal serves.
  }
  throw badMessage();
}

/** Many updates share their steps, so each list of them is made into a function once. */
function updateReader(steps: EditStep[], { shared }: Served): (row: Row) => RecordUpdate & { edit?: Edit } {
  if (steps.some((step) => step.kind === 'mark' && step.marks[partKey] === 'bare')) shared.noteBarePoint();
  const made = new Map<string, Edit>();
  return (row) => {
    const { edits, ...update } = sentUpdateIn(row, steps.length);
    if (edits && !made.has(String(edits))) made.set(String(edits), editOf(edits.map((place) => steps[place])));
    if (update.metadata?.[partKey] === 'bare') shared.noteBarePoint();
    return { ...update, vector: row.vector, edit: edits && made.get(String(edits)) };
  };
}

/** Its reply has a digit for each row: whether that record exists. */
const update: Handler<{ steps: EditStep[]; size: number; hasVector: boolean }> = async (incoming) => {
  const [{ head, rows }, served] = [incoming, await writableFor(incoming)];
  const found = Array<number>(rowCount(head.size, rows.length)).fill(0);
  incoming.expect(found.length);
  const updates = rows.map(updateReader(head.steps, served)).map((one, position): RecordUpdate => {
    const onFound = (): void => {
      found[position] = 1;
    };
    return { ...one, edit: watched(one.edit, onFound) };
  });
  // Whether a batch has a vector is public, and must not show which shard got it.
  const padding = { id: nobody, vector: head.hasVector ? new Float32Array(served.settings.dimensions) : undefined };
  await inTurn(incoming, served, () => served.collection.update(filledUp(updates, head.size, padding)));
  return { head: { found: found.join('') } };
};

const updateWhere: Handler<{ filter: Filter; steps: EditStep[]; limit: number; isRefused: boolean }> = async (
  incoming,
) => {
  const [{ head, rows }, served] = [incoming, await writableFor(incoming)];
  const { id: _id, ...change } = updateReader(head.steps, served)(rows[0]);
  const filter = head.isRefused ? nothing : head.filter;
  const work = (): Promise<number> => served.collection.updateWhere(filter, change, { limit: head.limit });
  return { head: { count: await inTurn(incoming, served, work) } };
};

export const writeCalls = { write, update, updateWhere };
