import { KeyedHash } from '../../crypto/keyed-hash.js';
import { decoded } from '../../search/codecs/codec.js';
import { Catalog } from '../../search/filter/catalog.js';
import type { Condition } from '../../search/filter/condition.js';
import { hashKeyOf, type Site } from '../../vault/site.js';
import { readingFilter } from '../api/arguments.js';
import type { Filter, StoredRecord } from '../api/types.js';
import type { Calls } from '../engine/calls.js';
import { joined } from '../schema/record-body.js';
import { fieldsOf } from '../schema/settings.js';
import { catalogue } from '../stored/cataloguing.js';
import type { Scanner } from '../stored/scanner.js';
import { type WholeEntries, wholeEntries } from '../stored/whole-entries.js';

/** A batch gets a catalog of its own, by row, so that a filter costs no further pass and no memory for all the slots. */
async function matchingRows(batch: WholeEntries, condition: Condition, hash: KeyedHash): Promise<Iterable<number>> {
  const { entries } = batch;
  const fields = fieldsOf(entries.layout.settings);
  // Were a filter refused for a long string, the pass would stop where that record lies.
  const catalog = new Catalog(entries.slots.length, { ...fields, keptText: fields.keptText && 'everywhere' }, hash);
  for (const row of entries.liveRows()) catalogue(catalog, row, batch.body(row));
  return catalog.matching(condition);
}

/** The live records that match, from the vault alone. It reads the same whatever matches, and needs no trees. */
export async function* exportRecords(
  scan: () => Promise<Scanner>,
  { calls, site }: { calls: Calls; site: Site },
  filter: Filter | undefined,
): AsyncGenerator<StoredRecord, void, undefined> {
  const condition = readingFilter(filter);
  const scanner = await calls.run(async () => {
    const opened = await scan();
    calls.paused.add(opened);
    return opened;
  });
  try {
    const { codec, vector } = scanner.layout;
    const hash = new KeyedHash(hashKeyOf(site, scanner.version.entry));
    const batches = wholeEntries(scanner);
    for (;;) {
      const { value: batch } = await calls.run(() => batches.next());
      if (!batch) return;
      for (const row of condition ? await matchingRows(batch, condition, hash) : batch.entries.liveRows()) {
        calls.checkOpen();
        yield joined(batch.body(row).decode(), decoded(codec, batch.entries.cell(row, vector)));
      }
    }
  } finally {
    calls.paused.delete(scanner);
    await scanner.close();
  }
}
