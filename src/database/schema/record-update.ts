import { invalid, listOf } from '../api/arguments.js';
import type { Metadata, PartialRecord, RecordUpdate } from '../api/types.js';
import { checkEdit, edited } from './metadata-edit.js';
import { checkId, checkIsObject, checkMetadata, checkText, copyVector, nameOf } from './record.js';
import { checkSparseChanges, withoutNulls } from './sparse.js';

export const UPDATE_KEYS = ['id', 'vector', 'text', 'metadata', 'unset', 'edit', 'sparse'];

export interface CheckedUpdate extends RecordUpdate {
  id: string;
  vector?: Float32Array;
  sparse?: ReturnType<typeof checkSparseChanges> | null;
}

/** `name` says in a refusal whose change it is. */
export function checkUpdates(
  updates: readonly RecordUpdate[],
  dimensions: number,
  name: typeof nameOf = nameOf,
): CheckedUpdate[] {
  return Array.from(listOf(updates, 'updates'), (update, position) => {
    checkIsObject(update, position, UPDATE_KEYS);
    const id = checkId(update.id, position);
    const owner = (): string => name(id, position);
    const { unset, sparse } = update;
    if (
      unset !== undefined &&
      unset !== true &&
      !(Array.isArray(unset) && unset.every((key) => typeof key === 'string'))
    ) {
      throw invalid(`${owner()}: unset must be a list of metadata keys, or true for all of them.`);
    }
    const json = checkMetadata(update.metadata, owner);
    return {
      id,
      edit: checkEdit(update.edit, owner),
      vector: update.vector === undefined ? undefined : copyVector(update.vector, new Float32Array(dimensions), owner),
      text: update.text === null ? null : checkText(update.text, owner),
      metadata: json === undefined ? undefined : (JSON.parse(json) as Metadata),
      unset: Array.isArray(unset) ? [...unset] : unset,
      sparse: sparse === undefined || sparse === null ? sparse : checkSparseChanges(sparse, owner),
    };
  });
}

function without(metadata: Metadata | undefined, unset: RecordUpdate['unset']): Metadata | undefined {
  if (unset === true) return undefined;
  if (!unset || !metadata) return metadata;
  return Object.fromEntries(Object.entries(metadata).filter(([key]) => !unset.includes(key)));
}

/** What a record becomes under an update. */
export function updated(record: PartialRecord, update: CheckedUpdate): PartialRecord {
  const result = withFieldsSet(record, update);
  return update.edit ? edited(result, update.edit) : result;
}

function withFieldsSet(record: PartialRecord, { vector, text, metadata, unset, sparse }: CheckedUpdate): PartialRecord {
  const kept = without(record.metadata, unset);
  return {
    ...record,
    vector: vector ?? record.vector,
    text: text === undefined ? record.text : (text ?? undefined),
    metadata: metadata ? { ...kept, ...metadata } : kept,
    sparse: sparse === null ? undefined : withoutNulls({ ...record.sparse, ...sparse }),
  };
}
