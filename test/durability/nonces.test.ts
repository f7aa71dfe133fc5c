import { expect, onTestFinished, test, vi } from 'vitest';
import * as chunk from '../../src/crypto/chunk.js';
import { openWith } from '../../src/database/open.js';
import { nativeAddon } from '../../src/kernels/addon.js';
import type { GroupKernels } from '../../src/kernels/group-cipher.js';
import { slotCipher } from '../../src/kernels/slot-cipher.js';
import { KEY, seededRandom } from '../support/fixtures.js';
import {
  BACKUP,
  contentOf,
  furnishedDisk,
  HOME,
  NEW_KEY,
  openOn,
  PARAMETERS,
  recordsOf,
  served,
  tally,
} from './world.js';

/** Records every key and nonce that encrypts anything. Chunks and slots write their nonces alike, so they share a list. */
function recordPairs() {
  const pairs = [];
  const note = (key, nonce) => pairs.push(`${Buffer.from(key).toString('base64')}/${nonce}`);
  const [{ sealChunk }, { sealSlots }] = [chunk, slotCipher()];
  const chunks = vi.spyOn(chunk, 'sealChunk').mockImplementation((key, number, ...rest) => {
    note(key, number);
    return sealChunk(key, number, ...rest);
  });
  const slots = vi.spyOn(slotCipher(), 'sealSlots').mockImplementation((key, first, bytes, count, plainBytes) => {
    for (let index = 0; index < count; index++) note(key, first + index);
    sealSlots(key, first, bytes, count, plainBytes);
  });
  // The addon's threads do not go through `sealSlots`, as their twin does.
  const addon = nativeAddon<GroupKernels>();
  if (addon) {
    const { sealGroups } = addon;
    vi.spyOn(addon, 'sealGroups').mockImplementation((keys, firsts, bytes, groupBytes, count, plainBytes) => {
      firsts.forEach((first, group) => {
        const key = keys.length === 32 ? keys : keys.subarray(32 * group, 32 * group + 32);
        for (let index = 0; index < count; index++) note(key, first + index);
      });
      return sealGroups(keys, firsts, bytes, groupBytes, count, plainBytes);
    });
  }
  onTestFinished(() => vi.restoreAllMocks());
  return { pairs, chunks, slots };
}

async function work(database) {
  const graph = await database.collection('graph');
  await graph.search([0, 0, 0, 0]);
  await graph.upsert(recordsOf(60, 1));
  await database.backup(BACKUP);
  await (await database.collection('small')).import(recordsOf(60, 2));
  await database.close();
}

test('no key and nonce are used twice, across crashes and rollbacks', async () => {
  const { pairs, chunks, slots } = recordPairs();
  const furnished = await furnishedDisk();
  const moments = [];
  // Each run starts from the same files and the same anchor, which is more than a host can rewind.
  for (let run = 0; run < 3; run++) {
    const disk = furnished.afterKill();
    let requests = 0;
    disk.onRequest = () => void (++requests % 100 === 30 * run && moments.push(disk.afterPowerCut()));
    await work(await openOn(disk));
  }
  for (const disk of [...moments, ...moments].map((moment) => moment.afterKill())) {
    const database = await openOn(disk, { trustCache: true });
    await contentOf(database, served);
    await (await database.collection('graph')).upsert(recordsOf(60, 1));
    await database.close();
  }
  for (let run = 0; run < 2; run++) await (await openOn(furnished.afterKill())).rotateKey(NEW_KEY);

  // Only manifests are sealed as single chunks.
  expect(chunks.mock.calls.length).toBeGreaterThan(20);
  expect(slots.mock.calls.length).toBeGreaterThan(100);
  expect(pairs.length - new Set(pairs).size).toBe(0);
  tally(`Pairs of key and nonce: ${pairs.length}`);
});

test('the check catches randomness that a rollback rewinds', async () => {
  const furnished = await furnishedDisk();
  const { pairs } = recordPairs();
  for (const disk of [furnished.afterKill(), furnished.afterKill()]) {
    const internals = { disk, parameters: PARAMETERS, random: seededRandom('rewound') };
    await work(await openWith(HOME, { key: KEY, anchor: disk.anchor }, internals));
  }
  expect(pairs.length - new Set(pairs).size).toBeGreaterThan(0);
});
