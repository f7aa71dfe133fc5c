import { KEY_BYTES } from '../../crypto/keys.js';
import { rowBytes } from '../../vault/columns.js';
import type { ManifestEntry } from '../../vault/manifest/manifest.js';
import type { Site } from '../../vault/site.js';
import { snapshotPlainBytes, writeSnapshot, writeZeros } from '../../vault/snapshot.js';
import { describe } from '../schema/description.js';
import type { Layout } from '../schema/layout.js';
import { writePreamble } from './write-entries.js';

const ID_BYTES = 8;

/** The first snapshot of a new collection, under a new key and the random id that stands for its name in file names. */
export function writeEmptySnapshot(site: Site, name: string, layout: Layout): Promise<ManifestEntry> {
  const [id, key] = [ID_BYTES, KEY_BYTES].map((bytes) => site.random.bytes(bytes).toString('hex'));
  return writeSnapshot(site, { id, name, key, ...describe(layout) }, async (sink) => {
    // Under a tight `memory` even an empty collection has trees. Its first write trains the model.
    await writePreamble(sink, layout, 0);
    await writeZeros(sink, snapshotPlainBytes(layout.geometry) - rowBytes(layout.geometry.preamble));
  });
}
