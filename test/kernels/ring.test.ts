import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Worker } from 'node:worker_threads';
import { describe, expect, test } from 'vitest';
import { type IoKernels, ioKernels, threadRing } from '../../src/kernels/ring.js';
import { scratchDirectory } from '../oram/trees.js';

const kernels = ioKernels() as IoKernels;
const ring = kernels && threadRing(kernels);

/** A script that has a ring and a file of 1 MiB, and `read(count, done)`. */
function scriptWithRing(body: string) {
  const path = join(scratchDirectory(), 'file');
  writeFileSync(path, new Uint8Array(2 ** 20).fill(7));
  const loader = JSON.stringify(createRequire(import.meta.url).resolve('node-gyp-build'));
  return `
    const addon = require(${loader})(${JSON.stringify(fileURLToPath(new URL('../..', import.meta.url)))});
    const ring = addon.createRing();
    const descriptor = require('node:fs').openSync(${JSON.stringify(path)}, 'r');
    const buffer = new Uint8Array(2 ** 16);
    const read = (count, done) => addon.submitBatch(ring, descriptor, 0, buffer, count,
      new Float64Array(count), new Uint32Array(count), new Uint32Array(count).fill(buffer.length), done);
    ${body}`;
}

/** Reads 600 separate bytes from a kernel that refuses `refusals` of every `period` submissions. */
function readDespite(refusal: number, refusals: number, period: number) {
  const library = join(scratchDirectory(), 'refusing-kernel.so');
  const source = fileURLToPath(new URL('refusing-kernel.c', import.meta.url));
  execFileSync('cc', ['-shared', '-fPIC', '-o', library, source, '-ldl']);
  const script = scriptWithRing(`
    const offsets = Uint32Array.from({ length: 600 }, (_, index) => index);
    addon.submitBatch(ring, descriptor, 0, buffer, 600, Float64Array.from(offsets), offsets, offsets.map(() => 1),
      (status) => console.log(JSON.stringify({ status, read: buffer.filter((byte) => byte === 7).length })));`);
  const LD_PRELOAD = `${process.env.LD_PRELOAD ?? ''} ${library}`;
  const env = { ...process.env, LD_PRELOAD, REFUSAL: `${refusal}`, REFUSALS: `${refusals}`, PERIOD: `${period}` };
  return JSON.parse(execFileSync(process.execPath, ['-e', script], { env, encoding: 'utf8', timeout: 60_000 }));
}

const { EAGAIN, EBADF, EBUSY, EINTR, ENOMEM } = constants.errno;

describe.skipIf(!ring)('the ring', () => {
  test.each(Object.entries({ EAGAIN, EBUSY, EINTR, ENOMEM, 'a count of zero': 0 }))(
    'outlasts %s and short submissions, with requests in flight and with none',
    (_name, refusal) => {
      expect(readDespite(refusal, 3, 10)).toEqual({ status: 0, read: 600 });
    },
  );

  test('gives up on a kernel that never takes a request, and at once on an error that will not pass', () => {
    expect(readDespite(EAGAIN, 1, 1)).toEqual({ status: EAGAIN, read: 0 });
    expect(readDespite(EBADF, 1, 1000)).toEqual({ status: EBADF, read: 0 });
  });

  test('keeps a process alive for its batches, and no longer', () => {
    const script = scriptWithRing('read(1000, (status) => read(1, () => console.log(status, buffer[9])));');
    expect(execFileSync(process.execPath, ['-e', script], { encoding: 'utf8', timeout: 60_000 })).toBe('0 7\n');
  });

  test('lets workers be ended in mid-batch', async () => {
    const script = scriptWithRing(`
      const again = () => read(2000, again);
      again();
      require('node:worker_threads').parentPort.postMessage('reading');`);
    const run = async () => {
      const worker = new Worker(script, { eval: true });
      await once(worker, 'message');
      return worker.terminate();
    };
    expect(await Promise.all([run(), run(), run()])).toEqual([1, 1, 1]);
  });

  test('reports the errno of a request that fails', async () => {
    const lists = [new Float64Array(1), new Uint32Array(1), Uint32Array.of(8)] as const;
    const status = await new Promise((done) => {
      kernels.submitBatch(ring as object, 1_000_000, 0, new Uint8Array(8), 1, ...lists, done);
    });
    expect(status).toBe(9);
  });

  test('refuses bad arguments before it submits anything', () => {
    const good = [ring, 1_000_000, 0, new Uint8Array(8), 1, Float64Array.of(0), Uint32Array.of(0), Uint32Array.of(8)];
    const changes: [number, unknown][] = [
      [0, {}],
      [0, undefined],
      [1, -1],
      [1, 2 ** 31],
      [3, new Uint8Array(7)],
      [4, 0],
      [4, 2],
      [5, Float64Array.of(-1)],
      [5, Float64Array.of(Number.NaN)],
      [5, Float64Array.of(0.5)],
      [5, Float64Array.of(2 ** 64)],
      [6, Uint32Array.of(0xffffffff)],
      [7, Int32Array.of(8)],
      [8, 'done'],
    ];
    for (const [index, value] of changes) {
      const values = [...good, () => expect.unreachable()].with(index, value as never);
      expect(() => Reflect.apply(kernels.submitBatch, kernels, values), `argument ${index}`).toThrow(RangeError);
    }
  });
});
