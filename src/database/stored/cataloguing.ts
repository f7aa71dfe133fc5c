import { HASH_WORDS } from '../../crypto/keyed-hash.js';
import { OnyxError } from '../../errors.js';
import { NO_BLOCK } from '../../oram/block-store.js';
import type { Catalog } from '../../search/filter/catalog.js';
import type { StoredBody } from '../schema/record-body.js';

const idHash = new Uint32Array(HASH_WORDS);

/** Enters a stored record in a catalog: as a new one, or as the new contents of the live one in its slot. */
export function catalogue(catalog: Catalog, slot: number, body: StoredBody): void {
  const metadata = catalog.hasFields ? body.metadata() : undefined;
  catalog.outlines?.set(slot, body.id(), metadata);
  if (catalog.live.has(slot)) {
    catalog.setFields(slot, metadata);
    return;
  }
  catalog.hash.into(body.id(), idHash, 0);
  if (catalog.slotOf(idHash, 0) !== NO_BLOCK) {
    throw new OnyxError('CORRUPT', 'Two stored records have the same id. Restore a backup.');
  }
  catalog.add(slot, idHash, 0, metadata);
}
