// A seal is what a clean close leaves beside the trees: all that memory held, so that the next open needs no load.
import { bytesOf } from '../../crypto/byte-stream.js';
import { deriveKey, SALT_BYTES, sha256 } from '../../crypto/keys.js';
import { SealedReader, SealedWriter } from '../../crypto/sealed-stream.js';
import { readFully, withFile, writeFully } from '../../disk/transfer.js';
import { OnyxError } from '../../errors.js';
import { Oram } from '../../oram/onyx-oram.js';
import type { TreeShape } from '../../oram/shape.js';
import { sum } from '../../sum.js';
import { type Site, secretOf } from '../../vault/site.js';
import type { Version } from '../stored/version.js';
import { type CacheDirectory, SEAL } from './cache-directory.js';
import type { Resident } from './resident.js';
import { closeTrees, Serving } from './serving.js';

/** Raise it whenever the trees or the sealed arrays change their meaning. Older caches are then loaded afresh. */
const CACHE_VERSION = 2;

export interface SealPlace {
  site: Site;
  cache: CacheDirectory;
  version: Version;
  shapes: Record<string, TreeShape>;
}

/** The key binds the seal to the exact head of the log and to every size, so any mismatch simply fails to open. */
function sealKey({ site, version, shapes }: SealPlace, salt: Uint8Array, arrays: ArrayBufferView[]): Buffer {
  const sizes = arrays.map(({ byteLength }) => byteLength);
  const binding = JSON.stringify([CACHE_VERSION, version.head.hash, sizes, shapes]);
  return deriveKey(secretOf(site, version.entry), 'seal', salt, sha256(binding));
}

/** Syncs the trees and stores the client's state beside them. Its size is public: the stashes are padded. */
export async function writeSeal(place: SealPlace, serving: Serving): Promise<void> {
  const { site, cache, version, shapes } = place;
  const path = cache.pathOf(version, SEAL);
  const arrays = serving.resident.state();
  const salt = site.random.bytes(SALT_BYTES);
  await withFile(cache.disk, path, 'create', async (file) => {
    await writeFully(file, salt, 0);
    const writer = new SealedWriter({ file, path, key: sealKey(place, salt, arrays), offset: SALT_BYTES });
    for (const array of arrays) await writer.write(bytesOf(array));
    for (const name of Object.keys(shapes)) await serving.trees[name].save(writer);
    await writer.finish();
    await file.sync();
  });
}

/** Takes up the trees where a clean close left them. The caller makes the seal stale before it accesses them. */
export async function readSeal(place: SealPlace, resident: Resident): Promise<Serving> {
  const { site, cache, version, shapes } = place;
  const { disk } = cache;
  const path = cache.pathOf(version, SEAL);
  const arrays = resident.state();
  const plainBytes = sum([
    ...arrays.map(({ byteLength }) => byteLength),
    ...Object.values(shapes).map(({ sealBytes }) => sealBytes),
  ]);
  const trees: Record<string, Oram> = {};
  try {
    await withFile(disk, path, 'read', async (file) => {
      const salt = new Uint8Array(SALT_BYTES);
      if (!(await readFully(file, salt, 0))) throw new OnyxError('CORRUPT', `${path} is cut short.`);
      const reader = new SealedReader(
        { file, path, key: sealKey(place, salt, arrays), offset: SALT_BYTES },
        plainBytes,
      );
      for (const array of arrays) await reader.read(bytesOf(array));
      if (!resident.catalog.isSound()) throw new OnyxError('CORRUPT', `${path} holds a catalog that is not valid.`);
      for (const [name, shape] of Object.entries(shapes)) {
        trees[name] = await Oram.restore(
          { disk, random: site.random, path: cache.pathOf(version, name), shape },
          reader,
        );
      }
    });
    await resident.index.prepare();
    return new Serving(version.layout, resident, trees, trees);
  } catch (error) {
    await closeTrees(trees);
    throw error;
  }
}
