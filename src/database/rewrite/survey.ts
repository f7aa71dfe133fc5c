import { OnyxError } from '../../errors.js';
import { decoded } from '../../search/codecs/codec.js';
import type { Catalog } from '../../search/filter/catalog.js';
import { checkFields } from '../../search/filter/fields.js';
import type { RowGroup } from '../../vault/log/changes.js';
import { packedBytesOf } from '../records/packed-body.js';
import { asEntries } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { checkRange, checkSize, nameOf, refusalBy } from '../schema/record.js';
import type { StoredBody } from '../schema/record-body.js';
import { fieldsOf, type Settings } from '../schema/settings.js';
import { checkDeclared, sparseNamesIn } from '../schema/sparse.js';
import { catalogue } from '../stored/cataloguing.js';
import type { Scanner } from '../stored/scanner.js';

function checkBody(body: StoredBody, settings: Settings): void {
  const owner = (): string => nameOf(body.id());
  checkDeclared(sparseNamesIn(body.sparseBytes()), settings.sparseVectors, owner);
  checkSize(body.size, settings, owner);
  checkFields(fieldsOf(settings), body.metadata(), owner);
}

function checkVectors(layout: Layout, group: RowGroup, settings: Settings): void {
  const entries = settings.vectorType === layout.settings.vectorType ? undefined : asEntries(layout, group);
  if (!entries) return;
  for (const row of entries.liveRows()) {
    checkRange(decoded(layout.codec, entries.cell(row, layout.vector)), settings, () => 'A stored record');
  }
}

/**
 * A rewrite's first pass: fills `catalog`, and holds every record against the new settings, if there are any. Returns
 * each slot's packed size, if the records are to be packed.
 */
export async function survey(
  scanner: Scanner,
  catalog: Catalog,
  changed: Settings | undefined,
): Promise<Uint32Array | undefined> {
  const { layout } = scanner;
  const sizes = (changed ?? layout.settings).recordLayout === 'packed' ? new Uint32Array(layout.slots) : undefined;
  let misfit: OnyxError | undefined;
  // The pass runs to its end whatever it finds: stopping would show where the record lies.
  const fits = (check: (settings: Settings) => void): boolean => {
    const found = changed && refusalBy(() => check(changed));
    misfit ??= found;
    return !found;
  };
  await scanner.forEachBody(
    (slot, body) => {
      // The catalog may have the new fields, whose columns cannot take a misfit.
      if (fits((settings) => checkBody(body, settings))) catalogue(catalog, slot, body);
      if (sizes) sizes[slot] = packedBytesOf(body).length;
    },
    (group) => void fits((settings) => checkVectors(layout, group, settings)),
  );
  if (misfit) throw misfit;
  if (catalog.count > (changed?.capacity ?? catalog.count)) {
    throw new OnyxError(
      'FULL',
      `The collection has ${catalog.count} records, more than a capacity of ${changed?.capacity}. Delete some first.`,
    );
  }
  return sizes;
}
