// The file is lines of JSON, each an object from names to values in hexadecimal, and a later line wins. A swap appends
// one line. When most lines are outdated, a new file takes its place, with a new generation in its first line. Release
// 1.0 wrote a single line with no end, which is replaced in the same way.
import { randomBytes } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { DiskFile, DiskLock } from '../disk/disk.js';
import { nodeDisk } from '../disk/node-disk.js';
import { makeDirectories, readFully, replaceFile, withFile, writeFully } from '../disk/transfer.js';
import { hasCode, OnyxError } from '../errors.js';
import { Mutex } from '../locks.js';
import { unlessMissing } from '../promises.js';
import { ANCHOR_DEADLINE_MS, type Anchor } from './anchor.js';

const LOCK_PAUSE_MS = 2;
const LOCK_PATIENCE_MS = ANCHOR_DEADLINE_MS / 2;
const GENERATION = /^\{"generation":"[0-9a-f]{16}"\}\n/;
const GENERATION_BYTES = 34;
const SPARE_ENTRIES = 1024;

interface Swap {
  name: string;
  old: string | undefined;
  next: string;
}

function entriesIn(line: string): [string, string][] | undefined {
  try {
    const parsed = JSON.parse(line) as object;
    const entries = Object.entries(parsed);
    const isOurs = entries.every(([, value]) => typeof value === 'string' && /^([0-9a-f]{2})*$/.test(value));
    return isOurs && typeof parsed === 'object' && !Array.isArray(parsed) ? entries : undefined;
  } catch {
    return undefined;
  }
}

async function bytesBetween(file: DiskFile, start: number, end: number): Promise<Buffer> {
  const bytes = Buffer.alloc(end - start);
  await readFully(file, bytes, start);
  return bytes;
}

function lineOf(values: Iterable<[string, string]>): string {
  return `${JSON.stringify(Object.fromEntries(values))}\n`;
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

/** What has been read of the file. Other processes may add to it or replace it, so each call first catches up. */
class AnchorFile {
  readonly values = new Map<string, string>();
  private entries = 0;
  private generation: string | undefined;
  /** Where the last whole line ends. */
  private endBytes = 0;

  constructor(private readonly path: string) {}

  async catchUp(): Promise<void> {
    const read = withFile(nodeDisk, this.path, 'read', async (file) => {
      const size = await file.size();
      const generation = GENERATION.exec((await bytesBetween(file, 0, GENERATION_BYTES)).toString())?.[0];
      if (!generation || generation !== this.generation || size < this.endBytes) this.startOver(generation);
      return bytesBetween(file, this.endBytes, size);
    });
    const added = await unlessMissing(read);
    if (!added) this.startOver(undefined);
    else if (this.generation) this.takeLines(added);
    else if (added.length > 0 && !this.take(added)) throw this.notOurs();
  }

  /** The caller holds the lock, and has caught up. */
  async store(changes: Map<string, string>): Promise<void> {
    if (!this.generation || this.entries > 2 * this.values.size + SPARE_ENTRIES) {
      const first = lineOf([['generation', randomBytes(8).toString('hex')]]);
      // Only a last line may be torn, so the values are never that.
      return replaceFile(nodeDisk, this.path, Buffer.from(first + lineOf(this.values) + lineOf(changes)));
    }
    await withFile(nodeDisk, this.path, 'write', async (file) => {
      if ((await file.size()) > this.endBytes) await file.truncate(this.endBytes);
      await writeFully(file, Buffer.from(lineOf(changes)), this.endBytes);
      await file.sync();
    });
  }

  private startOver(generation: string | undefined): void {
    this.values.clear();
    [this.entries, this.generation, this.endBytes] = [0, generation, generation ? GENERATION_BYTES : 0];
  }

  private take(line: Buffer): boolean {
    const entries = entriesIn(line.toString());
    for (const [name, value] of entries ?? []) this.values.set(name, value);
    this.entries += entries?.length ?? 0;
    return entries !== undefined;
  }

  /** A crash may have torn the last line. Its swap had not returned, so it is left out, and the next one overwrites it. */
  private takeLines(added: Buffer): void {
    for (let rest = added, end = rest.indexOf('\n') + 1; end > 0; end = rest.indexOf('\n') + 1) {
      const isTaken = this.take(rest.subarray(0, end));
      if (!isTaken && end < rest.length) throw this.notOurs();
      if (!isTaken) return;
      this.endBytes += end;
      rest = rest.subarray(end);
    }
  }

  private notOurs(): OnyxError {
    const message = `${this.path} is not an anchor file. Name another, or remove it to trust the next open.`;
    return new OnyxError('CORRUPT', message);
  }
}

async function swapAll(path: string, file: AnchorFile, swaps: Swap[]): Promise<boolean[]> {
  await makeDirectories(nodeDisk, dirname(path));
  const lock = await waitForLock(`${path}.lock`);
  try {
    await file.catchUp();
    const changes = new Map<string, string>();
    const outcomes = swaps.map(({ name, old, next }) => {
      const isSame = (changes.get(name) ?? file.values.get(name)) === old;
      if (isSame) changes.set(name, next);
      return isSame;
    });
    if (changes.size > 0) await file.store(changes);
    return outcomes;
  } finally {
    await lock.release();
  }
}

/** An anchor in one file, which processes and databases may share. Keep it where the host cannot rewind it. */
export function fileAnchor(path: string): Anchor {
  if (typeof path !== 'string' || path === '') throw new OnyxError('INVALID_ARGUMENT', 'fileAnchor needs a path.');
  const place = resolve(path);
  const [file, turns] = [new AnchorFile(place), new Mutex()];
  const hex = (bytes: Uint8Array): string => Buffer.from(bytes).toString('hex');
  /** Swaps that wait together share a line and a sync. */
  let waiting: { swaps: Swap[]; outcomes: Promise<boolean[]> } | undefined;
  const gather = (): NonNullable<typeof waiting> => {
    const swaps: Swap[] = [];
    const outcomes = turns.run(() => {
      waiting = undefined;
      return swapAll(place, file, swaps);
    });
    return { swaps, outcomes };
  };
  return {
    read: (name) =>
      turns.run(async () => {
        await file.catchUp();
        const value = file.values.get(name);
        return value === undefined ? undefined : Buffer.from(value, 'hex');
      }),
    async compareAndSwap(name, old, next) {
      waiting ??= gather();
      const { swaps, outcomes } = waiting;
      const position = swaps.push({ name, old: old ? hex(old) : undefined, next: hex(next) }) - 1;
      return (await outcomes)[position];
    },
  };
}
