import { closeSync, openSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { scratchDirectory } from '../oram/trees.js';

const system = vi.hoisted(() => ({ isMusl: false }));
vi.mock('../../src/kernels/libc.js', () => ({ isMusl: () => system.isMusl }));
vi.mock('fs-native-extensions', () => {
  throw new Error('A build for glibc was loaded.');
});

/** Fresh modules, told that they run on musl. An addon that is loaded before that stands in for one built there. */
async function onMusl({ withAddon }) {
  vi.resetModules();
  system.isMusl = false;
  const { loadAddon } = await import('../../src/kernels/addon.js');
  const addon = withAddon ? loadAddon().addon : undefined;
  system.isMusl = true;
  return { addon, disk: (await import('../../src/disk/node-disk.js')).nodeDisk };
}

const isGlibc = Boolean(process.report.getReport().header.glibcVersionRuntime);
const { addon } = await onMusl({ withAddon: true });

afterEach(() => vi.unstubAllEnvs());

test.runIf(process.platform === 'linux')("the C library is the one that Node's own report names", async () => {
  expect((await vi.importActual('../../src/kernels/libc.js')).isMusl()).toBe(!isGlibc);
});

describe.runIf(isGlibc && addon)('where the C library is said to be musl', () => {
  test.each(['native', 'portable'])("the addon's lock and the library's exclude each other, on %s", async (backend) => {
    vi.stubEnv('ONYX_BACKEND', backend);
    const library = createRequire(import.meta.url)('fs-native-extensions');
    const { disk } = await onMusl({ withAddon: true });
    const path = join(scratchDirectory(), 'lock');
    const held = await disk.lock(path);
    await expect(disk.lock(path)).rejects.toMatchObject({ code: 'LOCKED' });
    const other = openSync(path, 'a+');
    expect(library.tryLock(other)).toBe(false);
    await held.release();
    expect(library.tryLock(other)).toBe(true);
    await expect(disk.lock(path)).rejects.toMatchObject({ code: 'LOCKED' });
    closeSync(other);
    await (await disk.lock(path)).release();
  });

  test('a lock that fails for another reason throws that reason', () => {
    expect(() => addon.tryLock(2 ** 30)).toThrow(expect.objectContaining({ code: 'EBADF' }));
    expect(() => addon.tryLock(2 ** 31)).toThrow(RangeError);
  });

  test('an addon for glibc is not loaded, and locking is refused with the remedy', async () => {
    const { disk } = await onMusl({ withAddon: false });
    await expect(disk.lock(join(scratchDirectory(), 'lock'))).rejects.toMatchObject({
      code: 'IO',
      message: expect.stringMatching(/musl.*apk add.*npm rebuild onyx-ann/),
      cause: { message: expect.stringContaining('built for glibc') },
    });
  });
});
