import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { openBlockFile } from '../../src/disk/block-file.js';
import { allocatePages, discard } from '../../src/disk/memory.js';
import { ioKernels } from '../../src/kernels/ring.js';
import { scratchDirectory } from '../oram/trees.js';

afterEach(() => vi.unstubAllEnvs());

/** A total over the mappings that a fork leaves out, which the kernel flags as "dc". */
function unforkedKilobytes(field: 'Size' | 'Rss') {
  const mappings = readFileSync('/proc/self/smaps', 'utf8').split(/^(?=Size:)/m);
  const unforked = mappings.filter((mapping) => /^VmFlags:.* dc /m.test(mapping));
  return unforked.reduce((total, mapping) => total + Number(mapping.match(`\n?${field}: +(\\d+)`)?.[1]), 0);
}

/** How many megabytes a process holds on to, after it has dropped 100 MB of buffers among a few that stay. */
function keptMegabytes(call: string) {
  const script = `
    const { releaseFreedMemory } = await import('${new URL('../../dist/disk/memory.js', import.meta.url)}');
    const collect = async () => { gc(); await new Promise((resolve) => setTimeout(resolve, 400)); };
    const before = process.memoryUsage.rss();
    let buffers = Array.from({ length: 1600 }, () => new Uint8Array(2 ** 16).fill(1));
    buffers = buffers.filter((_, index) => index % 100 === 99);
    ${call};
    await collect();
    await collect();
    console.log((process.memoryUsage.rss() - before) / 2 ** 20 - buffers.length / 16);`;
  return Number(execFileSync(process.execPath, ['--expose-gc', '--input-type=module', '-e', script]));
}

describe.skipIf(!ioKernels() || process.platform !== 'linux')('with the addon', () => {
  test.each([{}, { io: 'threads' as const }])("a file's buffers are left out of a fork, with %o", async (access) => {
    const file = await openBlockFile(join(scratchDirectory(), 'blocks'), 'create', access);
    const before = unforkedKilobytes('Size');
    const buffer = file.allocate(2 ** 26);
    expect(unforkedKilobytes('Size') - before).toBeGreaterThan(60_000);
    execFileSync('true');
    expect(buffer.at(-1)).toBe(0);
    await file.close();
  });

  test('discarding frees memory at once, and touches nothing beside the array', () => {
    const bytes = allocatePages(2 ** 24).fill(1);
    const before = unforkedKilobytes('Rss');
    discard(bytes.subarray(1, -1));
    expect(before - unforkedKilobytes('Rss')).toBeGreaterThan(15_000);
    expect([bytes[0], bytes[2 ** 23], bytes.at(-1)]).toEqual([1, 0, 1]);
  });

  // A sanitizer brings its own allocator.
  test.skipIf(process.env.ASAN_OPTIONS)('memory that glibc would keep goes back to the system', () => {
    expect(keptMegabytes('')).toBeGreaterThan(70);
    expect(keptMegabytes('releaseFreedMemory()')).toBeLessThan(30);
  });
});

test('the portable back end has no such memory, so it makes no direct request', async () => {
  vi.stubEnv('ONYX_BACKEND', 'portable');
  const file = await openBlockFile(join(scratchDirectory(), 'blocks'), 'create');
  expect(file.access.direct).toBe(false);
  await file.close();
});
