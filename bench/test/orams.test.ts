import { closeSync, mkdtempSync, openSync, rmSync, statSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Random } from '../../dist/crypto/random.js';
import { openBlockFile } from '../../dist/disk/block-file.js';
import type { Disk } from '../../dist/disk/disk.js';
import { nodeDisk } from '../../dist/disk/node-disk.js';
import { type IoEvent, tracedDisk } from '../../dist/disk/traced-disk.js';
import { MemoryStore, NO_BLOCK } from '../../dist/oram/block-store.js';
import { seededRandom } from '../../dist/search/training/seeded-random.js';
import type { BatchedOram } from '../orams/batched-oram.js';
import { joinedColumns } from '../orams/block-source.js';
import { loadOram, type OramChoice } from '../orams/load-oram.js';
import { levelsPerPage } from '../orams/path-oram.js';
import { compassRing, type RingOram, tightRings } from '../orams/ring-oram.js';

const blocks = 2000;
const blockBytes = 100;
const ring = { kind: 'ring', ...tightRings(blocks, 32, 32, false)[0] } as const;
const choices: Record<string, OramChoice> = {
  'Ring ORAM': ring,
  'Ring ORAM with local metadata': { ...ring, localMetadata: true },
  "Compass's Ring ORAM": { kind: 'ring', ...compassRing(blocks, 264) },
  'Path ORAM with one level to a page': { kind: 'path', pageBytes: 512, padded: false },
  'Path ORAM with three levels to a page': { kind: 'path', pageBytes: 4096, padded: false },
};

async function load(choice: OramChoice) {
  const next = seededRandom(1);
  const fill = (bytes: Uint8Array) => bytes.set(bytes.map(() => 256 * next()));
  const model = new MemoryStore(blocks, blockBytes);
  fill(model.bytes);
  const directory = mkdtempSync(join(tmpdir(), 'onyx-bench-'));
  const path = join(directory, 'tree');
  const trace: IoEvent[] = [];
  const cached: Disk = { ...nodeDisk, openBlocks: (name, mode) => openBlockFile(name, mode, { direct: false }) };
  const disk = tracedDisk(cached, (event) => trace.push(event));
  const source = joinedColumns(blocks, [{ rows: model.bytes, rowBytes: blockBytes }]);
  const store = (await loadOram(choice, source, { disk, path, random: new Random(fill) })).store as BatchedOram;
  onTestFinished(() => store.protocol.file.close().finally(() => rmSync(directory, { recursive: true })));
  trace.length = 0;
  const read = async (from: BatchedOram | MemoryStore, addresses: Uint32Array) => {
    const into = Buffer.alloc(addresses.length * blockBytes, 1);
    await from.read(addresses, into);
    return into.toString('hex');
  };
  /** One access, with nothing left in flight. */
  const readOne = (address: number) => read(store, Uint32Array.of(address)).then(() => store.settle());
  return { store, model, path, trace, next, fill, read, readOne };
}

describe.each(Object.entries(choices))('%s', (_, choice) => {
  test('acts as plain memory under overlapping callers, repeats and padding', async () => {
    const { store, model, next, fill, read } = await load(choice);
    const caller = async () => {
      for (let call = 0; call < 60; call++) {
        const range = next() < 0.3 ? 8 : blocks;
        const addresses = new Uint32Array(1 + Math.floor(40 * next())).map(() =>
          next() < 0.1 ? NO_BLOCK : range * next(),
        );
        if (next() < 0.3) {
          const fresh = new Uint8Array(addresses.length * blockBytes);
          fill(fresh);
          await Promise.all([store.write(addresses, fresh), model.write(addresses, fresh)]);
        } else {
          const [found, wanted] = await Promise.all([read(store, addresses), read(model, addresses)]);
          expect(found).toBe(wanted);
        }
        if (next() < 0.1) await store.settle();
      }
    };
    await Promise.all([caller(), caller(), caller(), caller()]);
    const all = new Uint32Array(blocks).map((_, address) => address);
    expect(await read(store, all)).toBe(await read(model, all));
    await store.settle();
    const { stash, firstOnDisk, shape } = store.protocol.tree;
    expect(stash.size).toBeLessThan(firstOnDisk * shape.bucketBlocks + 100);
  });

  test('reads one block again and again on paths all over the tree', async () => {
    const { store, path, trace, readOne } = await load(choice);
    for (let access = 0; access < 400; access++) await readOne(7);
    const { unitBytes } = store.protocol.file;
    const lastQuarter = 0.75 * statSync(path).size;
    const units = new Set(
      trace.filter(({ offset }) => offset >= lastQuarter).map(({ offset }) => Math.floor(offset / unitBytes)),
    );
    expect(units.size).toBeGreaterThan(0.6 * Math.min(100, lastQuarter / 3 / unitBytes));
  });

  test('notices a tree that was altered', async () => {
    const { store, path, read } = await load(choice);
    const file = openSync(path, 'r+');
    writeSync(file, Buffer.alloc(statSync(path).size, 1));
    closeSync(file);
    await expect(read(store, Uint32Array.of(NO_BLOCK))).rejects.toThrow(/integrity/);
  });
});

test.each([false, true])(
  "Ring ORAM makes the requests of the paper's formula (local metadata: %s)",
  async (localMetadata) => {
    const { store, trace, readOne } = await load({ ...ring, localMetadata });
    const accesses = 10 * ring.evictionPeriod;
    for (let access = 0; access < accesses; access++) await readOne(access);
    const perLevel = (localMetadata ? 1 : 2) + (ring.bucketBlocks + 1) / ring.evictionPeriod;
    expect(trace.length / accesses / store.protocol.tree.tiers).toBeCloseTo(perLevel, 1);
  },
);

test('Ring ORAM reshuffles a bucket that runs out of dummies', async () => {
  const choice = { ...ring, dummySlots: 8, localMetadata: true };
  const { store, model, read } = await load(choice);
  const addresses = new Uint32Array(600).map((_, index) => (index * 7) % 50);
  expect(await read(store, addresses)).toBe(await read(model, addresses));
  expect((store.protocol as RingOram).earlyReshuffles).toBeGreaterThan(50);
});

test("Compass's evictions wait until the query has its answer", async () => {
  const { store, trace, read } = await load({ kind: 'ring', ...compassRing(blocks, 108) });
  await read(
    store,
    new Uint32Array(108).map((_, address) => address),
  );
  expect(trace.map(({ op }) => op)).toEqual(Array(108 * store.protocol.tree.tiers).fill('read'));
  await store.settle();
  const written = trace.filter(({ op }) => op === 'write').reduce((total, { length }) => total + length, 0);
  expect(written).toBe(3 * store.protocol.tree.tiers * store.protocol.file.unitBytes);
});

test('Path ORAM reads one page for each group of levels, and writes the same pages back', async () => {
  const { store, trace, readOne } = await load({ kind: 'path', pageBytes: 4096, padded: false });
  await readOne(3);
  const bytes = (wanted: string) => trace.reduce((total, { op, length }) => total + (op === wanted ? length : 0), 0);
  expect(levelsPerPage(blockBytes, 4096)).toBe(3);
  expect(bytes('read')).toBe(Math.ceil(store.protocol.tree.tiers / 3) * store.protocol.file.unitBytes);
  expect(bytes('write')).toBe(bytes('read'));
});
