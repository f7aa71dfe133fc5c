import { join } from 'node:path';
import { KEY_BYTES } from '../../crypto/keys.js';
import type { Random } from '../../crypto/random.js';
import type { Disk } from '../../disk/disk.js';
import { bestEffort, unlessMissing } from '../../promises.js';
import { memoryAnchor } from '../../vault/anchor.js';
import { WriteBrake } from '../../vault/custody.js';
import { DirectoryStorage } from '../../vault/directory-storage.js';
import { openVault } from '../../vault/open-vault.js';
import type { Report } from '../api/progress.js';
import { assemble } from '../engine/assembly.js';
import type { Reader } from '../engine/current.js';
import { Engine } from '../engine/engine.js';
import { create } from '../operations/create.js';
import type { Resources } from '../planning/capacity.js';
import { incomingOf } from '../rewrite/incoming.js';
import type { Rewrite } from '../rewrite/rewriter.js';
import { storedLayout } from '../schema/description.js';
import type { CheckedRecord } from '../schema/record.js';
import { checkSettings, type Settings } from '../schema/settings.js';

/** Small buckets give a few thousand vectors trees with hundreds of leaves, where a pattern would stand out. */
const PARAMETERS = { smallLimit: 0, bucketBlocks: 32, cachedLevels: 2 };
/** A slot of the record tree then begins in a sector of its own, so a request names its slot. */
const RECORD_BYTES = 512;

export interface ScratchPlace {
  disk: Disk;
  directory: string;
  random: Random;
  resources: Resources;
  report: Report;
}

export interface ScratchContents {
  vectors: Float32Array[];
  /** The settings of the real collection. */
  like: Settings;
  signal: AbortSignal | undefined;
}

async function removeScratch(disk: Disk, directory: string): Promise<void> {
  for (const place of [join(directory, 'cache'), directory]) {
    for (const name of (await unlessMissing(disk.list(place))) ?? []) await disk.remove(join(place, name));
    await disk.remove(place);
  }
}

function settingsFor({ vectors, like: { metric, index } }: ScratchContents): Settings {
  return checkSettings({
    dimensions: vectors[0].length,
    metric,
    index,
    capacity: vectors.length,
    maxRecordBytes: RECORD_BYTES,
  });
}

/** Makes a collection of a scratch database, with these records in it. */
export type MakeCollection = (settings: Settings, records: CheckedRecord[], signal?: AbortSignal) => Promise<Engine>;

/** Runs `use` on a database that shares no id, key or anchor with the real one. Its key never leaves memory. */
export async function withScratchDatabase<Result>(
  { disk, directory, random, resources, report }: ScratchPlace,
  use: (make: MakeCollection) => Promise<Result>,
): Promise<Result> {
  const notify = (): void => undefined;
  const custody = { anchor: memoryAnchor(), acceptRollback: false, notify, brake: new WriteBrake() };
  // An audit that was killed leaves its files.
  await removeScratch(disk, directory);
  const undo = [(): Promise<void> => removeScratch(disk, directory)];
  try {
    const key = random.bytes(KEY_BYTES);
    const place = { storage: new DirectoryStorage(disk, directory), key, random, custody };
    const { vault, unlock } = await openVault({ ...place, create: true, checkEntry: storedLayout });
    const cacheDirectory = join(directory, 'cache');
    const parts = assemble({ vault, disk, cacheDirectory, resources, trustCache: false, report, notify });
    undo.push(unlock, () => parts.cache.close());
    let made = 0;
    return await use(async (settings, records, signal) => {
      const engine = new Engine(await create(vault, resources.parameters, `audit-${made++}`, settings), parts);
      undo.push(() => engine.close());
      const incoming: Rewrite['incoming'] = ({ hash }) => incomingOf({ records }, engine.reader.layout, hash);
      await engine.write((writer) => writer.rewrite({ sizing: 'fit', incoming }, { report, signal }));
      return engine;
    });
  } finally {
    for (const step of undo.reverse()) await bestEffort(step());
  }
}

/** A scratch collection of the vectors alone, in deep trees. */
export function withScratch<Result>(
  place: ScratchPlace,
  contents: ScratchContents,
  use: (reader: Reader) => Promise<Result>,
): Promise<Result> {
  const resources = { ...place.resources, parameters: { ...place.resources.parameters, ...PARAMETERS } };
  const { vectors, signal } = contents;
  const records = vectors.map((vector, id) => ({ id: String(id), vector, text: undefined, metadataJson: undefined }));
  return withScratchDatabase({ ...place, resources }, async (make) =>
    use((await make(settingsFor(contents), records, signal)).reader),
  );
}
