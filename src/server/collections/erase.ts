/**
 * Erasure as one step, for the server and for `onyx erase`: delete or drop, rewrite what held the data, and change the
 * master key. It knows how the server stores points and aliases, so that none of their records is left behind.
 */

import { DROPPING, type Dropping } from '../../erasure.js';
import type { Database, Filter, RotateOptions } from '../../index.js';
import { recordIds } from '../qdrant/parts.js';
import { aliasCollection } from './aliases.js';
import { hasCollection } from './has-collection.js';
import type { Served, ServedCollections } from './served-collections.js';

/** With no collection, it erases those that were dropped earlier. With nothing but one, what was deleted from it earlier. */
export interface Erasure {
  collection?: string;
  ids?: string[];
  filter?: Filter;
  drop?: boolean;
}

async function changeKey(database: Database, key: Uint8Array, rewrite: string[], dropped?: string): Promise<void> {
  // A deleted alias still spells the name of its collection.
  const aliases = (await hasCollection(database, aliasCollection)) ? [aliasCollection] : [];
  const options: RotateOptions & Dropping = { rewrite: [...rewrite, ...aliases], [DROPPING]: dropped };
  await database.rotateKey(key, options);
}

async function deleteFrom(served: Served, { ids, filter }: Erasure): Promise<number> {
  if (!ids && !filter) return 0;
  const batch = { delete: recordIds(ids ?? [], served), deleteWhere: filter };
  const { deleted } = await served.shared.write(() => served.collection.write(batch));
  return deleted / served.spaces.parts;
}

/** Returns how many records it deleted first. */
export async function erase(
  { database, collections }: { database: Database; collections: ServedCollections },
  erasure: Erasure,
  newKey: Uint8Array,
): Promise<number> {
  const served = erasure.collection === undefined ? undefined : await collections.get(erasure.collection);
  if (served && !erasure.drop) {
    const deleted = await deleteFrom(served, erasure);
    await changeKey(database, newKey, [served.collection.name]);
    return deleted;
  }
  const name = served?.collection.name;
  const hasDropped = name !== undefined && (await collections.drop(name, () => changeKey(database, newKey, [], name)));
  if (!hasDropped) await changeKey(database, newKey, []);
  return 0;
}
