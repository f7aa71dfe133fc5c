import type { Vault } from '../../vault/vault.js';
import { checkName, invalid, optionsOf } from '../api/arguments.js';
import type { RotateOptions } from '../api/handles.js';
import type { Engine } from '../engine/engine.js';
import { Writer } from '../engine/writer.js';
import type { Rewritten } from '../rewrite/next-version.js';

/** How long to wait for one collection while holding up others. */
const PATIENCE_MS = 1000;

/**
 * Runs `task` as the writer of every collection. An import's source may be waiting to write to one that is held here. So
 * a collection that stays busy makes this let go of all, and wait for that one first.
 */
async function writingAll(engines: Engine[], task: (writers: Writer[]) => Promise<void>): Promise<void> {
  const writers = new Map<Engine, Writer>();
  const hold = async (order: Engine[], position: number): Promise<Engine | undefined> => {
    if (position === order.length) return void (await task(engines.flatMap((engine) => writers.get(engine) ?? [])));
    const patience = new AbortController();
    const { signal } = patience;
    const timer = position === 0 ? undefined : setTimeout(() => patience.abort(), PATIENCE_MS);
    const holdRest = async (writer: Writer): Promise<Engine | undefined> => {
      clearTimeout(timer);
      writers.set(order[position], writer);
      // A free turn begins at once, so thousands of them would overflow the stack.
      await Promise.resolve();
      return hold(order, position + 1);
    };
    return order[position].write(holdRest, signal).catch((error) => {
      if (signal.aborted && error === signal.reason) return order[position];
      throw error;
    });
  };
  let busy = await hold(engines, 0);
  while (busy) busy = await hold([busy, ...engines.filter((engine) => engine !== busy)], 0);
}

/** The collections that `rotateKey` is to rewrite: all of them, or those with these names. */
export function checkRotation(options: RotateOptions): 'all' | string[] {
  const { rewrite = true } = optionsOf(options, ['rewrite'], "rotateKey's options");
  if (typeof rewrite === 'boolean') return rewrite ? 'all' : [];
  if (!Array.isArray(rewrite)) throw invalid('rewrite must be true, false, or a list of the names of collections.');
  return [...new Set(rewrite.map(checkName))];
}

/**
 * The host keeps old manifests, so whoever has the old master key has the old collection keys. Every collection is
 * rewritten under a new key of its own, and one switch of the manifest commits them all with the new master key.
 */
export function rotateKey(vault: Vault, engines: Engine[], masterKey: Uint8Array): Promise<void> {
  vault.checkWritable();
  return writingAll(engines, async (writers) => {
    const turns: [Writer, Rewritten][] = [];
    try {
      for (const writer of writers) {
        await writer.stopJob();
        turns.push([writer, await writer.prepareRewrite({ newKeys: 'all', sizing: 'keep' })]);
      }
    } catch (error) {
      for (const [writer, next] of turns) await writer.abandon(next);
      throw error;
    }
    await Writer.switchTo(vault, turns, masterKey);
  });
}
