import { bytesOf } from '../crypto/byte-stream.js';
import { deriveKey, SALT_BYTES, sha256 } from '../crypto/keys.js';
import { SealedReader, SealedWriter } from '../crypto/sealed-stream.js';
import { readFully, withFile, writeFully } from '../disk/transfer.js';
import { assert, OnyxError } from '../errors.js';
import { Oram } from '../oram/onyx-oram.js';
import type { TreeShape } from '../oram/shape.js';
import { GraphIndex } from '../search/graph/graph-index.js';
import { sum } from '../sum.js';
import { secretOf } from '../vault/site.js';
import type { Context } from './context.js';
import { emptyCatalog, type Generation } from './generation.js';
import { closeTrees, graphServing, type Serving } from './serving.js';
import { planMemory, TREE_NAMES } from './tree-plan.js';

/** Raise it whenever the trees or the sealed arrays change their meaning. Older caches are then loaded afresh. */
const CACHE_VERSION = 1;

/** The key binds the seal to the exact head of the log and to every size, so any mismatch simply fails to open. */
function sealKey(
  context: Context,
  { entry, head }: Generation,
  salt: Uint8Array,
  arrays: ArrayBufferView[],
  trees: TreeShape[],
): Buffer {
  const binding = JSON.stringify([CACHE_VERSION, head.hash, arrays.map(({ byteLength }) => byteLength), trees]);
  return deriveKey(secretOf(context.vault.site, entry), 'seal', salt, sha256(binding));
}

/** Syncs the trees and stores the client's state beside them. Its size is public: the stashes are padded. */
export async function writeSeal(context: Context, generation: Generation, serving: Serving): Promise<void> {
  assert(serving.graph, 'only a collection with trees is sealed');
  const { disk, random } = context.vault.site;
  const path = context.cache.pathOf(generation.entry, 'seal');
  const arrays = [...serving.catalog.state(), ...serving.graph.index.state()];
  const salt = random.bytes(SALT_BYTES);
  const key = sealKey(context, generation, salt, arrays, planMemory(generation.layout, context.parameters).trees);
  await withFile(disk, path, 'create', async (file) => {
    await writeFully(file, salt, 0);
    const writer = new SealedWriter({ file, path, key, offset: SALT_BYTES });
    for (const array of arrays) await writer.write(bytesOf(array));
    for (const tree of serving.trees) await tree.save(writer);
    await writer.finish();
    await file.sync();
  });
}

/** Takes up the trees where a clean close left them. The caller makes the seal stale before it accesses them. */
export async function readSeal(context: Context, generation: Generation): Promise<Serving> {
  const { entry, layout } = generation;
  assert(layout.index, 'only a collection with trees is sealed');
  const { disk, random } = context.vault.site;
  const path = context.cache.pathOf(entry, 'seal');
  const catalog = emptyCatalog(context.vault.site, generation);
  const index = new GraphIndex(layout.index);
  const arrays = [...catalog.state(), ...index.state()];
  const shapes = planMemory(layout, context.parameters).trees;
  const plainBytes = sum([...arrays.map(({ byteLength }) => byteLength), ...shapes.map(({ sealBytes }) => sealBytes)]);
  const trees: Oram[] = [];
  try {
    await withFile(disk, path, 'read', async (file) => {
      const salt = new Uint8Array(SALT_BYTES);
      if (!(await readFully(file, salt, 0))) throw new OnyxError('CORRUPT', `${path} is cut short.`);
      const key = sealKey(context, generation, salt, arrays, shapes);
      const reader = new SealedReader({ file, path, key, offset: SALT_BYTES }, plainBytes);
      for (const array of arrays) await reader.read(bytesOf(array));
      if (!catalog.isSound()) throw new OnyxError('CORRUPT', `${path} holds a catalog that is not valid.`);
      for (const [tree, name] of TREE_NAMES.entries()) {
        trees.push(
          await Oram.restore({ disk, random, path: context.cache.pathOf(entry, name), shape: shapes[tree] }, reader),
        );
      }
    });
    return graphServing(layout, catalog, index, trees);
  } catch (error) {
    await closeTrees(trees);
    throw error;
  }
}
