/**
 * Erasure as one step, for the server and for `onyx erase`: delete or drop, rewrite what held the data, and change the
 * master key. It knows how the server stores points and aliases, so that none of their records is left behind.
 */

import type { Database, Filter } from '../../index.js';
import { recordIds } from '../qdrant/parts.js';
import { aliasCollection } from './aliases.js';
import { hasCollection } from './has-collection.js';
import type { ServedCollections } from './served-collections.js';

/** With no collection, it erases those that were dropped earlier. With nothing but one, what was deleted from it earlier. */
export interface Erasure {
  collection?: string;
  ids?: string[];
  filter?: Filter;
  drop?: boolean;
}

async function deleteOrDrop(
  collections: ServedCollections,
  name: string,
  erasure: Erasure,
): Promise<{ deleted: number; rewrite: string[] }> {
  const { ids, filter, drop } = erasure;
  const served = await collections.get(name);
  const { collection, shared, spaces } = served;
  if (drop) await collections.drop(collection.name);
  if (drop || (!ids && !filter)) return { deleted: 0, rewrite: drop ? [] : [collection.name] };
  const batch = { delete: recordIds(ids ?? [], served), deleteWhere: filter };
  const { deleted } = await shared.write(() => collection.write(batch));
  return { deleted: deleted / spaces.parts, rewrite: [collection.name] };
}

/** Returns how many records it deleted first. */
export async function erase(
  { database, collections }: { database: Database; collections: ServedCollections },
  erasure: Erasure,
  newKey: Uint8Array,
): Promise<number> {
  const { collection } = erasure;
  const { deleted, rewrite } =
    collection === undefined
      ? { deleted: 0, rewrite: [] as string[] }
      : await deleteOrDrop(collections, collection, erasure);
  // A deleted alias still spells the name of its collection.
  if (await hasCollection(database, aliasCollection)) rewrite.push(aliasCollection);
  await database.rotateKey(newKey, { rewrite });
  return deleted;
}
