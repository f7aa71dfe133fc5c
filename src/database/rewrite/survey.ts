import { OnyxError } from '../../errors.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { checkFields } from '../../search/filter/fields.js';
import type { Settings } from '../api/types.js';
import { checkSize, nameOf } from '../schema/record.js';
import type { StoredBody } from '../schema/record-body.js';
import { catalogue } from '../stored/cataloguing.js';
import type { Scanner } from '../stored/scanner.js';

function misfitOf(body: StoredBody, settings: Settings): OnyxError | undefined {
  try {
    const owner = (): string => nameOf(body.id());
    checkSize(body.size, settings, owner);
    checkFields(settings, body.metadata(), owner);
    return undefined;
  } catch (error) {
    if (error instanceof OnyxError) return error;
    throw error;
  }
}

/** A rewrite's first pass: fills `catalog`, and holds every record against the new settings, if there are any. */
export async function survey(scanner: Scanner, catalog: Catalog, changed: Settings | undefined): Promise<void> {
  let misfit: OnyxError | undefined;
  await scanner.forEachBody((slot, body) => {
    catalogue(catalog, slot, body);
    // The pass runs to its end whatever it finds: stopping would show where the record lies.
    const found = changed && misfitOf(body, changed);
    misfit ??= found;
  });
  if (misfit) throw misfit;
  if (catalog.count > (changed?.capacity ?? catalog.count)) {
    throw new OnyxError(
      'FULL',
      `The collection has ${catalog.count} records, more than a capacity of ${changed?.capacity}. Delete some first.`,
    );
  }
}
