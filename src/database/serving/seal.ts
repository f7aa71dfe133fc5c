// A seal is what a clean close leaves beside the trees: all that memory held, so that the next open needs no load.
import { bytesOf } from '../../crypto/byte-stream.js';
import { deriveKey, SALT_BYTES, sha256 } from '../../crypto/keys.js';
import { SealedReader, SealedWriter, type StreamPlace, sealedBytes } from '../../crypto/sealed-stream.js';
import type { DiskFile } from '../../disk/disk.js';
import { readFully, withFile, writeFully } from '../../disk/transfer.js';
import { assert, OnyxError } from '../../errors.js';
import { Oram } from '../../oram/onyx-oram.js';
import type { TreeShape } from '../../oram/shape.js';
import { sum } from '../../sum.js';
import { type Site, secretOf } from '../../vault/site.js';
import { outlineBytesOf } from '../planning/memory-budget.js';
import { Tails } from '../records/tails.js';
import { fieldsOf } from '../schema/settings.js';
import { encodeNote, TALLY_BYTES, tallyIn } from '../schema/tally.js';
import { emptyCatalog, type Version } from '../stored/version.js';
import { type CacheDirectory, SEAL } from './cache-directory.js';
import { Resident } from './resident.js';
import { closeTrees, Serving } from './serving.js';

/** Raise it whenever the trees or the sealed arrays change their meaning. Older caches are then loaded afresh. */
const CACHE_VERSION = 3;

export interface SealPlace {
  site: Site;
  cache: CacheDirectory;
  version: Version;
  shapes: Record<string, TreeShape>;
}

/** The first of a seal's two streams has a fixed size, and gives the rungs from which that of the second follows. */
const HEADER_BYTES = TALLY_BYTES + 4 + 8 + 4;
const BODY_OFFSET = SALT_BYTES + sealedBytes(HEADER_BYTES);

interface SealFile {
  file: DiskFile;
  path: string;
  salt: Uint8Array;
}

/** The key binds a stream to the exact head of the log and to every size, so any mismatch simply fails to open. */
function streamAt(
  place: SealPlace,
  { file, path, salt }: SealFile,
  offset: number,
  arrays: ArrayBufferView[] = [],
): StreamPlace {
  const { site, version, shapes } = place;
  const sizes = arrays.map(({ byteLength }) => byteLength);
  // Another version of ICU may cut Chinese into other words than the postings hold.
  const icu = version.layout.settings.textIndex && process.versions.icu;
  // Filter fields can change while the head stays, and other fields may have the same sizes.
  const fields = fieldsOf(version.layout.settings);
  const binding = JSON.stringify([CACHE_VERSION, version.head.hash, offset, sizes, shapes, icu, fields]);
  return { file, path, offset, key: deriveKey(secretOf(site, version.entry), 'seal', salt, sha256(binding)) };
}

/** Syncs the trees and stores the client's state beside them. Its size is public: stashes, tails and postings are padded. */
export async function writeSeal(place: SealPlace, { resident, trees }: Serving): Promise<void> {
  const { site, cache, version, shapes } = place;
  const path = cache.pathOf(version, SEAL);
  await resident.terms.tidy();
  await withFile(cache.disk, path, 'create', async (file) => {
    const seal = { file, path, salt: site.random.bytes(SALT_BYTES) };
    await writeFully(file, seal.salt, 0);
    const header = new SealedWriter(streamAt(place, seal, SALT_BYTES));
    await header.write(encodeNote(resident.tally));
    await header.write(bytesOf(Uint32Array.of(resident.catalog.rung)));
    await header.write(bytesOf(Float64Array.of(resident.terms.rung)));
    await header.write(bytesOf(Uint32Array.of(resident.catalog.outlines?.rung ?? 0)));
    await header.finish();
    const arrays = resident.state();
    const body = new SealedWriter(streamAt(place, seal, BODY_OFFSET, arrays));
    for (const array of arrays) await body.write(bytesOf(array));
    await resident.catalog.outlines?.write(body);
    await resident.tails.write(body, resident.tally.tailBytes);
    await resident.terms.save(body);
    for (const name of Object.keys(shapes)) await trees[name].save(body);
    await body.finish();
    await file.sync();
  });
}

interface Header {
  /** It is empty, but has the sizes of the sealed one. */
  resident: Resident;
  postingBytes: number;
  outlineRung: number;
}

async function readHeader(place: SealPlace, seal: SealFile): Promise<Header> {
  const { site, version } = place;
  const header = Buffer.alloc(HEADER_BYTES);
  await new SealedReader(streamAt(place, seal, SALT_BYTES), HEADER_BYTES).read(header);
  const tally = tallyIn(header);
  assert(tally, 'a header holds a tally');
  const catalog = emptyCatalog(site, version);
  catalog.raiseTo(header.readUInt32LE(TALLY_BYTES));
  const resident = new Resident(version.layout, catalog, new Tails(), tally);
  return {
    resident,
    postingBytes: header.readDoubleLE(TALLY_BYTES + 4),
    outlineRung: header.readUInt32LE(TALLY_BYTES + 12),
  };
}

/** Fills `trees` one by one, so that the caller can close them after a failure. */
async function readState(place: SealPlace, seal: SealFile, trees: Record<string, Oram>): Promise<Resident> {
  const { site, cache, version, shapes } = place;
  const { resident, postingBytes, outlineRung } = await readHeader(place, seal);
  const arrays = resident.state();
  const { tailBytes } = resident.tally;
  const sizes = [
    outlineBytesOf(version.layout, outlineRung),
    ...arrays.map(({ byteLength }) => byteLength),
    ...Object.values(shapes).map(({ sealBytes }) => sealBytes),
  ];
  const body = new SealedReader(streamAt(place, seal, BODY_OFFSET, arrays), tailBytes + postingBytes + sum(sizes));
  for (const array of arrays) await body.read(bytesOf(array));
  if (!resident.catalog.isSound(resident.tally.usedSlots)) {
    throw new OnyxError('CORRUPT', `${seal.path} holds a catalog that is not valid.`);
  }
  await resident.catalog.outlines?.read(body, outlineRung);
  await resident.tails.read(body, tailBytes);
  await resident.terms.restore(body, postingBytes);
  for (const [name, shape] of Object.entries(shapes)) {
    trees[name] = await Oram.restore(
      { disk: cache.disk, random: site.random, path: cache.pathOf(version, name), shape },
      body,
    );
  }
  return resident;
}

/** Takes up the trees where a clean close left them. The caller makes the seal stale before it accesses them. */
export async function readSeal(place: SealPlace): Promise<Serving> {
  const { cache, version } = place;
  const path = cache.pathOf(version, SEAL);
  const trees: Record<string, Oram> = {};
  try {
    const resident = await withFile(cache.disk, path, 'read', async (file) => {
      const salt = new Uint8Array(SALT_BYTES);
      if (!(await readFully(file, salt, 0))) throw new OnyxError('CORRUPT', `${path} is cut short.`);
      return readState(place, { file, path, salt }, trees);
    });
    await resident.index.prepare();
    return new Serving(version.layout, resident, trees, trees);
  } catch (error) {
    await closeTrees(trees);
    throw error;
  }
}
