import { KeyedHash } from '../../crypto/keyed-hash.js';
import { Catalog } from '../../search/filter/catalog.js';
import type { LogHead, ManifestEntry } from '../../vault/manifest/manifest.js';
import { hashKeyOf, type Site } from '../../vault/site.js';
import type { Layout } from '../schema/layout.js';
import { fieldsOf } from '../schema/settings.js';

/** A collection as of one commit: a snapshot, and its log up to a head. It never changes; a commit makes the next one. */
export interface Version {
  entry: ManifestEntry;
  layout: Layout;
  head: LogHead;
}

export function emptyCatalog(site: Site, { entry, layout }: Omit<Version, 'head'>): Catalog {
  return new Catalog(layout.slots, fieldsOf(layout.settings), new KeyedHash(hashKeyOf(site, entry)));
}
