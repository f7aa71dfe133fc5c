// An update's `edit`. It runs only on a record that exists, so its failure must not end the write early: the host would
// see a hit. The failure therefore travels with the record, until the commit has been padded.
import { OnyxError, quote } from '../../errors.js';
import { invalid } from '../api/arguments.js';
import { objectToJson } from '../api/json.js';
import type { PartialRecord, RecordUpdate } from '../api/types.js';
import { nameOf } from './record.js';

type Edit = NonNullable<RecordUpdate['edit']>;

interface Edited extends PartialRecord {
  failure?: OnyxError;
}

export function checkEdit(edit: unknown, owner: () => string): Edit | undefined {
  if (edit === undefined || typeof edit === 'function') return edit as Edit | undefined;
  throw invalid(`${owner()}: edit must be a function from metadata to metadata, but is ${quote(edit)}.`);
}

export function edited(record: PartialRecord, edit: Edit): Edited {
  const what = (): string => `${nameOf(record.id)}: the result of its edit`;
  try {
    const json = objectToJson(edit(JSON.parse(JSON.stringify(record.metadata ?? {}))), what);
    return { ...record, metadata: json === '{}' && !record.metadata ? undefined : JSON.parse(json) };
  } catch (cause) {
    if (cause instanceof OnyxError) return { ...record, failure: cause };
    return {
      ...record,
      failure: new OnyxError('INVALID_ARGUMENT', `${nameOf(record.id)}: its edit threw.`, { cause }),
    };
  }
}

export function throwFailedEdit({ failure }: Edited): void {
  if (failure) throw failure;
}
