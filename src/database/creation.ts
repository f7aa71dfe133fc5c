import { KEY_BYTES } from '../crypto/keys.js';
import { quantizerBytes } from '../search/graph/shape.js';
import { entriesPerBatch, writeSnapshot } from '../vault/snapshot.js';
import type { Context } from './context.js';
import { checkFitsWhenFull, chooseLayout } from './design.js';
import { describe } from './layout.js';
import { writePreamble } from './rewrite/write-entries.js';
import type { Settings } from './types.js';

const ID_BYTES = 8;

/** Commits an empty collection, and returns the random id that stands for its name in every file name. */
export async function createEmpty({ vault, parameters }: Context, name: string, settings: Settings): Promise<string> {
  const { random } = vault.site;
  vault.checkWritable();
  checkFitsWhenFull(settings, parameters);
  const layout = chooseLayout({ settings, liveCount: 0, inserted: 0 }, parameters);
  const id = random.bytes(ID_BYTES).toString('hex');
  const draft = { id, name, key: random.bytes(KEY_BYTES).toString('hex'), ...describe(layout) };
  const entry = await writeSnapshot(vault.site, draft, async (sink) => {
    // Under a tight `memory` even an empty collection has a graph. Its first write trains the quantizers.
    await writePreamble(sink, 0, layout.index && new Uint8Array(quantizerBytes(layout.index)));
    const zeros = new Uint8Array(entriesPerBatch(draft) * layout.entryBytes);
    for (let left = layout.slots * layout.entryBytes; left > 0; left -= zeros.length)
      await sink.write(zeros.subarray(0, left));
  });
  try {
    await vault.commit({ put: [entry] });
  } catch (error) {
    await vault.abandon(entry);
    throw error;
  }
  return id;
}
