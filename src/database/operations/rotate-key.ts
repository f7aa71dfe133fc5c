import { KEY_BYTES } from '../../crypto/keys.js';
import type { Vault } from '../../vault/vault.js';
import type { Engine } from '../engine/engine.js';
import { Writer } from '../engine/writer.js';
import type { Rewritten } from '../rewrite/next-version.js';

function writingAll(engines: Engine[], task: (writers: Writer[]) => Promise<void>, held: Writer[] = []): Promise<void> {
  if (held.length === engines.length) return task(held);
  return engines[held.length].write((writer) => {
    held.push(writer);
    return writingAll(engines, task, held);
  });
}

/**
 * The host keeps old manifests, so wrapping the same collection keys again would erase nothing. Every collection is
 * rewritten under a new key of its own, and one switch of the manifest commits them all with the new master key.
 */
export function rotateKey(vault: Vault, engines: Engine[], masterKey: Uint8Array): Promise<void> {
  vault.checkWritable();
  return writingAll(engines, async (writers) => {
    const turns: [Writer, Rewritten][] = [];
    try {
      for (const writer of writers) {
        const key = vault.site.random.bytes(KEY_BYTES).toString('hex');
        await writer.stopJob();
        turns.push([writer, await writer.prepareRewrite({ key, sizing: 'keep' })]);
      }
    } catch (error) {
      for (const [writer, next] of turns) await writer.abandon(next);
      throw error;
    }
    await Writer.switchTo(vault, turns, masterKey);
  });
}
