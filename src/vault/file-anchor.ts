import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DiskLock } from '../disk/disk.js';
import { nodeDisk } from '../disk/node-disk.js';
import { makeDirectories, readFully, replaceFile, unlessMissing, withFile } from '../disk/transfer.js';
import { hasCode, OnyxError } from '../errors.js';
import { Mutex } from '../locks.js';
import { ANCHOR_DEADLINE_MS, type Anchor, sameValue } from './anchor.js';

const LOCK_PAUSE_MS = 2;
const LOCK_PATIENCE_MS = ANCHOR_DEADLINE_MS / 2;

function parseValues(text: string, path: string): Map<string, string> {
  try {
    const parsed = JSON.parse(text) as object;
    const entries = Object.entries(parsed);
    const isOurs = entries.every(([, value]) => typeof value === 'string' && /^[0-9a-f]*$/.test(value));
    if (isOurs && typeof parsed === 'object' && !Array.isArray(parsed)) return new Map(entries);
  } catch {
    // Reported below, as any other content that is not ours.
  }
  throw new OnyxError('CORRUPT', `${path} is not an anchor file. Name another, or remove it to trust the next open.`);
}

async function readValues(path: string): Promise<Map<string, string>> {
  const text = await unlessMissing(
    withFile(nodeDisk, path, 'read', async (file) => {
      const bytes = Buffer.alloc(await file.size());
      await readFully(file, bytes, 0);
      return bytes.toString();
    }),
  );
  return parseValues(text || '{}', path);
}

function storedValue(values: Map<string, string>, name: string): Uint8Array | undefined {
  const text = values.get(name);
  return text === undefined ? undefined : Buffer.from(text, 'hex');
}

async function waitForLock(path: string): Promise<DiskLock> {
  const deadline = performance.now() + LOCK_PATIENCE_MS;
  for (;;) {
    try {
      return await nodeDisk.lock(path);
    } catch (error) {
      if (!hasCode(error, 'LOCKED') || performance.now() > deadline) throw error;
      await sleep(LOCK_PAUSE_MS);
    }
  }
}

async function swap(path: string, name: string, old: Uint8Array | undefined, next: Uint8Array): Promise<boolean> {
  await makeDirectories(nodeDisk, dirname(path));
  const lock = await waitForLock(`${path}.lock`);
  try {
    const values = await readValues(path);
    if (!sameValue(storedValue(values, name), old)) return false;
    values.set(name, Buffer.from(next).toString('hex'));
    await replaceFile(nodeDisk, path, Buffer.from(JSON.stringify(Object.fromEntries(values))));
    return true;
  } finally {
    await lock.release();
  }
}

/** An anchor in one small file, which processes and databases may share. Keep it where the host cannot rewind it. */
export function fileAnchor(path: string): Anchor {
  if (typeof path !== 'string' || path === '') throw new OnyxError('INVALID_ARGUMENT', 'fileAnchor needs a path.');
  const file = resolve(path);
  const swaps = new Mutex();
  return {
    read: async (name) => storedValue(await readValues(file), name),
    compareAndSwap: (name, old, next) => swaps.run(() => swap(file, name, old ?? undefined, next)),
  };
}
