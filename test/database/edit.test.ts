import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { generateKey, type IoEvent, type Metadata, open } from '../../src/index.js';

async function counter() {
  const directory = mkdtempSync(join(tmpdir(), 'onyx-edit-'));
  const io: IoEvent[] = [];
  const database = await open(directory, { key: generateKey(), onIo: (event) => io.push(event) });
  onTestFinished(() => database.close().then(() => rmSync(directory, { recursive: true })));
  const collection = await database.createCollection('c', { dimensions: 1 });
  await collection.upsert([{ id: 'a', vector: [1], metadata: { n: 0 } }]);
  io.length = 0;
  return { collection, io, stored: async () => (await collection.get(['a']))[0]?.metadata };
}

test('edits that arrive together each see the one before', async () => {
  const { collection, stored } = await counter();
  const edit = ({ n }: Metadata) => ({ n: (n as number) + 1 });
  await Promise.all([1, 2, 3].map(() => collection.update([{ id: 'a', edit }])));
  expect(await stored()).toEqual({ n: 3 });
});

test('an edit that fails changes nothing, and makes the requests of an update of a missing id', async () => {
  const throwing = (metadata: Metadata): Metadata => {
    metadata.n = 9;
    throw new Error('no');
  };
  const missing = await counter();
  expect(await missing.collection.update([{ id: 'b', edit: throwing }])).toBe(0);
  const shape = (io: IoEvent[]) => io.map(({ op, offset, length }) => [op, offset, length]);
  expect(missing.io).not.toEqual([]);
  for (const edit of [throwing, () => ({ n: Number.NaN }), async () => ({})]) {
    const { collection, io, stored } = await counter();
    await expect(collection.update([{ id: 'a', edit } as never])).rejects.toMatchObject({ code: 'INVALID_ARGUMENT' });
    expect(shape(io)).toEqual(shape(missing.io));
    expect(await stored()).toEqual({ n: 0 });
  }
});
