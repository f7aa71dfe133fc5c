import { describe, expect, test } from 'vitest';
import { nativeAddon } from '../../src/kernels/addon.js';
import { NOWHERE, portableCopyKernel } from '../../src/kernels/block-copier.js';
import { portableGroupKernels } from '../../src/kernels/group-cipher.js';
import { portableSlotCipher, TAG_BYTES } from '../../src/kernels/slot-cipher.js';
import { seeded } from '../oram/trees.js';

const portable = { ...portableSlotCipher, ...portableCopyKernel, ...portableGroupKernels };
const native = nativeAddon<typeof portable>();
const backends = Object.entries(native ? { portable, native } : { portable });

describe.skipIf(!native)('the addon against its twins', () => {
  const addon = native as typeof portable;

  test.each([0, 1, 15, 16, 17, 44, 287, 516, 4099, 70_001])('seals slots of %i B alike', (plainBytes) => {
    const random = seeded(plainBytes);
    const key = random.bytes(32);
    const plain = random.bytes(5 * (plainBytes + TAG_BYTES) + 3);
    const [one, other] = [Buffer.from(plain), Buffer.from(plain)];
    addon.sealSlots(key, 0xfffffffb, one.subarray(1), 5, plainBytes);
    portable.sealSlots(key, 0xfffffffb, other.subarray(1), 5, plainBytes);
    expect(one.equals(other)).toBe(true);
    expect(portable.openSlots(key, 0xfffffffb, one.subarray(1), 5, plainBytes)).toBe(true);
    expect(addon.openSlots(key, 0xfffffffb, other.subarray(1), 5, plainBytes)).toBe(true);
    expect(one.equals(other)).toBe(true);
    expect(one.subarray(0, plainBytes).equals(plain.subarray(0, plainBytes))).toBe(true);
  });

  test('refuses arguments of the wrong kind or length', () => {
    const [bytes, list] = [new Uint8Array(64), new Uint32Array(1)];
    const key = new Uint8Array(32);
    const calls = [
      () => addon.sealSlots(key.subarray(1), 0, bytes, 1, 16),
      () => addon.sealSlots(key, 0, list as never, 1, 16),
      () => addon.sealSlots(key, 0, bytes, -1, 16),
      () => addon.sealSlots(key, 0, bytes, 1, Number.NaN),
      () => addon.openSlots(key, 0, bytes, 0xffffffff, 0xffffffff),
      () => addon.openScatteredSlots(key, new Uint32Array(2), bytes, new Uint32Array(2), 2, 16),
      () => addon.openScatteredSlots(bytes, list, bytes, new Uint32Array(2), 2, 16),
      () => addon.openScatteredSlots(bytes, new Uint32Array(2), bytes, list, 2, 16),
      () => addon.copyBlocks(bytes, list, bytes, new Uint32Array(2), 2, 1),
      () => addon.copyBlocks(bytes, new Uint32Array(2), bytes, list, 2, 1),
      () => (addon.copyBlocks as () => void)(),
    ];
    for (const call of calls) expect(call, `${call}`).toThrow(RangeError);
  });
});

describe.each(backends)('the %s kernels', (_name, kernels) => {
  test('give the tag of test case 14 in the GCM specification', () => {
    const slot = Buffer.alloc(32);
    kernels.sealSlots(new Uint8Array(32), 0, slot, 1, 16);
    expect(slot.toString('hex')).toBe('cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919');
  });

  test('notice any altered byte, and a wrong key or nonce', () => {
    const key = seeded(1).bytes(32);
    const sealed = seeded(2).bytes(3 * 21);
    kernels.sealSlots(key, 4, sealed, 3, 5);
    for (let at = 0; at < sealed.length; at++) {
      const altered = Buffer.from(sealed);
      altered[at] ^= 0x10;
      expect(kernels.openSlots(key, 4, altered, 3, 5)).toBe(false);
    }
    expect(kernels.openSlots(key, 5, Buffer.from(sealed), 3, 5)).toBe(false);
    expect(kernels.openSlots(seeded(3).bytes(32), 4, Buffer.from(sealed), 3, 5)).toBe(false);
    expect(kernels.openSlots(key, 4, sealed, 3, 5)).toBe(true);
  });

  test('open scattered slots under their own keys, going on past a bad one', () => {
    const keys = seeded(1).bytes(3 * 32);
    const plain = seeded(2).bytes(300);
    const [offsets, nonces] = [Uint32Array.of(201, 3, 100), Uint32Array.of(9, 0, 70_000)];
    const sealed = Buffer.from(plain);
    offsets.forEach((offset, index) => {
      portable.sealSlots(keys.subarray(32 * index, 32 * index + 32), nonces[index], sealed.subarray(offset), 1, 37);
    });
    for (const damage of [0, 1]) {
      const buffer = Buffer.from(sealed);
      buffer[201 + 37] ^= damage;
      expect(kernels.openScatteredSlots(keys, nonces, buffer, offsets, 3, 37)).toBe(damage === 0);
      for (const at of [3, 100]) expect(buffer.subarray(at, at + 37)).toEqual(plain.subarray(at, at + 37));
    }
  });

  test.each([1, 5])('cipher groups under %i keys as single calls do, and notice damage in any', async (keyCount) => {
    const [keys, nonces] = [seeded(1).bytes(32 * keyCount), Uint32Array.of(7, 0, 90, 3, 0xfffffffd)];
    const plain = seeded(2).bytes(5 * 40_000);
    const [expected, sealed] = [Buffer.from(plain), Buffer.from(plain)];
    nonces.forEach((nonce, group) => {
      const key = keys.subarray(32 * (group % keyCount)).subarray(0, 32);
      portable.sealSlots(key, nonce, expected.subarray(group * 40_000), 3, 13_000);
    });
    const lent = Buffer.from(keys);
    const sealing = kernels.sealGroups(lent, nonces, sealed, 40_000, 3, 13_000);
    lent.fill(0);
    expect(await sealing).toBe(true);
    expect(sealed.equals(expected)).toBe(true);
    for (const group of nonces.keys()) {
      const altered = Buffer.from(sealed);
      altered[group * 40_000 + 20_000] ^= 1;
      expect(await kernels.openGroups(keys, nonces, altered, 40_000, 3, 13_000)).toBe(false);
    }
    expect(await kernels.openGroups(keys, nonces, sealed, 40_000, 3, 13_000)).toBe(true);
    expect(sealed.subarray(160_000, 173_000).equals(plain.subarray(160_000, 173_000))).toBe(true);
  });

  test('refuse groups that go out of bounds, lack a key, or let a nonce wrap', async () => {
    const [key, bytes, two] = [new Uint8Array(32), new Uint8Array(64), new Uint32Array(2)];
    const calls = [
      async () => kernels.sealGroups(key, two, bytes, 40, 1, 16),
      async () => kernels.openGroups(key, two, bytes, 32, 1, 17),
      async () => kernels.sealGroups(key, Uint32Array.of(0xffffffff), bytes, 64, 2, 16),
      async () => kernels.sealGroups(new Uint8Array(48), two, bytes, 32, 1, 16),
    ];
    for (const call of calls) await expect(call(), `${call}`).rejects.toThrow(RangeError);
  });

  test('copy blocks on a thread from the lists as they were, and report one out of bounds', async () => {
    const [source, target] = [Uint8Array.of(1, 2, 3, 4, 5), new Uint8Array(6).fill(9)];
    const [from, to] = [Uint32Array.of(3, NOWHERE), Uint32Array.of(0, 4)];
    const copying = kernels.copyBlocksOnThread(source, from, target, to, 2, 2);
    from.fill(4);
    expect(await copying).toBe(true);
    expect([...target]).toEqual([4, 5, 9, 9, 0, 0]);
    expect(await kernels.copyBlocksOnThread(source, from, target, to, 2, 2)).toBe(false);
  });

  test('copy blocks in order, with zeros from nowhere and nothing to nowhere', () => {
    const target = new Uint8Array(8).fill(9);
    const [from, to] = [Uint32Array.of(0, NOWHERE, 1, 2), Uint32Array.of(0, 5, NOWHERE, 1)];
    kernels.copyBlocks(Uint8Array.of(1, 2, 3, 4, 5), from, target, to, 4, 3);
    expect([...target]).toEqual([1, 3, 4, 5, 9, 0, 0, 0]);
  });

  test('refuse to go out of bounds, or to let a nonce wrap', () => {
    const [key, bytes] = [new Uint8Array(32), new Uint8Array(64)];
    const at = (offset: number) => Uint32Array.of(offset);
    const calls = [
      () => kernels.sealSlots(key, 0, bytes, 2, 17),
      () => kernels.sealSlots(key, 0xffffffff, bytes, 2, 16),
      () => kernels.openSlots(key, 0, bytes, 1, 49),
      () => kernels.openScatteredSlots(key, at(0), bytes, at(33), 1, 16),
      () => kernels.openScatteredSlots(key, at(0), bytes, at(0xfffffff0), 1, 16),
      () => kernels.copyBlocks(bytes, at(57), bytes, at(0), 1, 8),
      () => kernels.copyBlocks(bytes, at(NOWHERE), bytes, at(0xfffffffe), 1, 8),
    ];
    for (const call of calls) expect(call, `${call}`).toThrow(RangeError);
  });
});
