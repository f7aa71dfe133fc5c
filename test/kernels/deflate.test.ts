import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { deflateRawSync, deflateSync, inflateRawSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { nativeAddon } from '../../src/kernels/addon.js';
import { deflateEach, deflateKernels, inflateInto, SHORTEST_DEFLATED_BYTES } from '../../src/kernels/deflate.js';
import { portableDeflateKernels } from '../../src/kernels/deflate-portable.js';

const TEXT = readFileSync(new URL('../../LICENSE', import.meta.url));
const NOTHING = Buffer.alloc(0);
const passages = (count) =>
  Array.from({ length: count }, (_, at) => TEXT.subarray((at * 131) % 8000).subarray(0, 200 + ((at * 977) % 3000)));

async function deflated(parts) {
  let end = 0;
  const given = Uint32Array.from(parts, (part) => (end += part.length));
  const { bytes, ends } = await deflateEach(Buffer.concat([Buffer.of(1), ...parts]).subarray(1), given);
  expect(bytes.length).toBe(ends.at(-1) ?? 0);
  return Array.from(ends, (partEnd, part) => Buffer.from(bytes.subarray(ends[part - 1] ?? 0, partEnd)));
}

describe.each(nativeAddon() ? ['native', 'portable'] : ['portable'])('compression on the %s back end', (backend) => {
  beforeEach(() => {
    vi.stubEnv('ONYX_BACKEND', backend);
  });
  afterEach(() => {
    vi.unstubAllEnvs();
  });

  it('uses the kernels of that back end', () => {
    expect(deflateKernels() === portableDeflateKernels).toBe(backend === 'portable');
  });

  it.each([0, 1, 4, 400])('turns %i parts into shorter streams that give them back', async (count) => {
    const parts = passages(count);
    const streams = await deflated(parts);
    expect(streams.length).toBe(count);
    for (const [at, part] of parts.entries()) {
      const into = Buffer.alloc(part.length);
      expect(streams[at].length).toBeLessThan(part.length);
      expect(inflateRawSync(streams[at]).equals(part)).toBe(true);
      expect(inflateInto(streams[at], into) && into.equals(part)).toBe(true);
    }
  });

  it.each([300, 300_000])('leaves out what is short, or is %i bytes that do not shrink', async (length) => {
    const [short, long] = [Buffer.alloc(SHORTEST_DEFLATED_BYTES - 1), Buffer.alloc(SHORTEST_DEFLATED_BYTES)];
    const streams = await deflated([NOTHING, randomBytes(length), long, short, NOTHING, TEXT, randomBytes(length)]);
    expect(streams.map((stream) => stream.length > 0)).toEqual([false, false, true, false, false, true, false]);
    expect(inflateRawSync(streams[2]).equals(long) && inflateRawSync(streams[5]).equals(TEXT)).toBe(true);
  });

  it('compresses a part alike whatever came before it, and in batches that run at once', async () => {
    const parts = passages(400);
    const [forward, backward] = await Promise.all([deflated(parts), deflated(parts.toReversed())]);
    for (const [at, part] of parts.entries()) {
      const [alone] = await deflated([part]);
      expect(alone.equals(forward[at]) && alone.equals(backward.at(-1 - at))).toBe(true);
    }
  });

  it('leaves the thread free during a large batch', async () => {
    let settled = false;
    const work = deflateEach(Buffer.alloc(100_000), Uint32Array.of(100_000)).then(() => {
      settled = true;
    });
    for (let turn = 0; turn < 20; turn++) await undefined;
    expect(settled).toBe(false);
    await work;
  });

  it('refuses parts that are out of order or out of bounds', async () => {
    await expect(deflateEach(TEXT, Uint32Array.of(500, 400, 600))).rejects.toThrow(RangeError);
    await expect(deflateEach(TEXT, Uint32Array.of(TEXT.length + 1))).rejects.toThrow(RangeError);
  });

  const stream = deflateRawSync(TEXT);
  it.each([
    ['gives less', stream, TEXT.length + 1],
    ['gives more', stream, TEXT.length - 1],
    ['expands without measure', deflateRawSync(Buffer.alloc(20_000_000)), 100],
    ['is cut short', stream.subarray(0, -1), TEXT.length],
    ['has bytes after its end', Buffer.concat([stream, Buffer.of(0)]), TEXT.length],
    ['has a header', deflateSync(TEXT), TEXT.length],
    ['needs a dictionary', deflateRawSync(TEXT, { dictionary: TEXT }), TEXT.length],
    ['is missing', NOTHING, 0],
  ])('refuses a stream that %s, writes nothing beyond the target, and then goes on', (_, compressed, length) => {
    const around = Buffer.alloc(length + 128, 7);
    expect(inflateInto(compressed, around.subarray(64, -64))).toBe(false);
    expect([...around.subarray(0, 64), ...around.subarray(-64)]).toEqual(Array(128).fill(7));
    expect(inflateInto(stream, Buffer.alloc(TEXT.length))).toBe(true);
  });

  it('accepts the stream of nothing', () => {
    expect(inflateInto(deflateRawSync(NOTHING), new Uint8Array(0))).toBe(true);
  });
});

it.runIf(nativeAddon())('the addon checks the bounds of a batch itself', () => {
  const run = (into, newEnds, ends) => () => deflateKernels().deflateNow(TEXT, into, newEnds, ends, 1, 0);
  expect(run(new Uint8Array(499), new Uint32Array(1), Uint32Array.of(500))).toThrow(RangeError);
  expect(run(new Uint8Array(500), new Uint32Array(0), Uint32Array.of(500))).toThrow(RangeError);
  expect(run(new Uint8Array(500), new Uint32Array(2), Uint32Array.of(500, 400))).toThrow(RangeError);
  expect(run(new Uint8Array(50_000), new Uint32Array(1), Uint32Array.of(50_000))).toThrow(RangeError);
});
