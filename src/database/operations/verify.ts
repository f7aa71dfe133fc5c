import { KeyedHash } from '../../crypto/keyed-hash.js';
import { Catalog } from '../../search/filter/catalog.js';
import { hashKeyOf } from '../../vault/site.js';
import type { Vault } from '../../vault/vault.js';
import type { Report } from '../api/progress.js';
import type { VerifyResult } from '../api/types.js';
import type { Reader } from '../engine/current.js';
import { catalogue } from '../stored/cataloguing.js';
import { withScanner } from '../stored/scanner.js';

/** Authenticates every byte of a collection's snapshot and log, and checks that each record can be read back. */
export async function verify(reader: Reader, vault: Vault, report: Report): Promise<VerifyResult> {
  await vault.verifyManifest();
  return withScanner(reader.scan(), async (scanner) => {
    const { entry, layout, head } = scanner.version;
    const ids = new Catalog(
      layout.slots,
      { filterFields: {}, maxTags: 0 },
      new KeyedHash(hashKeyOf(vault.site, entry)),
    );
    let done = 0;
    await scanner.forEachBody(
      (slot, body) => {
        body.decode();
        catalogue(ids, slot, body);
      },
      ({ slots }) => {
        done += slots.length;
        report('verifying', done, layout.slots + (layout.pages?.count ?? 0));
      },
    );
    return { records: ids.count, frames: head.frames, bytes: entry.snapshots[0].bytes + head.bytes };
  });
}
