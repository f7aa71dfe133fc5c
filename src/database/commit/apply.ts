import { allowFor } from '../../clock/costs.js';
import { allEnded } from '../../promises.js';
import type { Changes } from '../../vault/log/changes.js';
import { inSmallCalls } from '../records/read-blocks.js';
import type { StoreRows } from '../records/record-keeper.js';
import { columnOf, covers } from '../schema/entries.js';
import type { Serving } from '../serving/serving.js';

/** Writes every block that committed changes hold to its store: one access for each row, padding included. */
export async function applyToStores({ layout, stores }: Serving, { groups }: Changes): Promise<void> {
  allowFor('applying');
  const writes = layout.stores.map(async ({ name, array, source }) => {
    for (const group of groups as StoreRows[]) {
      if (group.isStored || !covers(group, source, array)) continue;
      await inSmallCalls(group.slots, group.rows, group.width, (slots, rows) =>
        stores[name].write(slots, columnOf({ ...group, slots, rows }, source)),
      );
    }
  });
  await allEnded(writes);
}
