import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { openVectors, writeRecords } from '../../src/formats/index.js';
import { bin, file, folder, read } from './files.js';

const reason = new Error('Stop.');
const record = { id: 'a', vector: Float32Array.of(1) };

/** Gives some items and then nothing, for ever. `stalled` resolves once more is asked for. */
function stalling(...items) {
  let onStall: (value?: unknown) => void;
  const stalled = new Promise((resolve) => {
    onStall = resolve;
  });
  async function* stream() {
    yield* items;
    onStall();
    await new Promise(() => {});
  }
  return { name: 'stalling', stream: stream(), stalled };
}

/** More than opening looks at. */
const manyRows = Buffer.from(`{"vector":[1],"text":"${'x'.repeat(1000)}"}\n`.repeat(1200));

/** Reads until the source is stalled, and gives what the reading ends with. */
async function stalledReading(bytes, options?) {
  const source = stalling(bytes);
  const reader = await openVectors(source, options);
  const failure = (async () => {
    for await (const _ of reader.records());
  })().catch((error) => error);
  await source.stalled;
  return { reader, failure };
}

describe.each([
  ['pipe', manyRows],
  ['gzipped pipe', gzipSync(manyRows)],
])('a stalled %s', (_, bytes) => {
  test('does not hold up close, and what came of it does not pass for the whole', async () => {
    const { reader, failure } = await stalledReading(bytes);
    await reader.close();
    expect(await failure).toMatchObject({ code: 'CLOSED' });
  });

  test('does not hold up an abort while it is read', async () => {
    const controller = new AbortController();
    const { failure } = await stalledReading(bytes, { signal: controller.signal });
    controller.abort(reason);
    expect(await failure).toBe(reason);
  });

  test.each([2, 100])('does not hold up an abort while it is opened, after %i bytes', async (length) => {
    const controller = new AbortController();
    const source = stalling(bytes.subarray(0, length));
    void source.stalled.then(() => controller.abort(reason));
    await expect(openVectors(source, { signal: controller.signal })).rejects.toBe(reason);
  });
});

describe.skipIf(process.platform === 'win32')('a named pipe', () => {
  function namedPipe(name) {
    execFileSync('mkfifo', [`${folder}/${name}`]);
    return `${folder}/${name}`;
  }

  test('waits for a writer that comes late', async () => {
    const path = namedPipe('late');
    const [records] = await Promise.all([read(path), setTimeout(50).then(() => writeFile(path, manyRows))]);
    expect(records).toHaveLength(1200);
  });

  test('is let go on an abort, though its writer is silent', async () => {
    const path = namedPipe('silent');
    const controller = new AbortController();
    const failure = openVectors(path, { signal: controller.signal }).catch((error) => error);
    const writer = await open(path, 'w');
    controller.abort(reason);
    expect(await failure).toBe(reason);
    await expect.poll(() => writer.write('x').catch((error) => error.code)).toBe('EPIPE');
    await writer.close();
  });
});

test('an export whose records are stalled can be aborted, and leaves no file', async () => {
  const controller = new AbortController();
  const { stream, stalled } = stalling(record);
  void stalled.then(() => controller.abort(reason));
  await expect(writeRecords(`${folder}/stalled.jsonl`, stream, { signal: controller.signal })).rejects.toBe(reason);
  expect(existsSync(`${folder}/stalled.jsonl`)).toBe(false);
});

test('an export to a stream that takes nothing can be aborted', async () => {
  const controller = new AbortController();
  const stream = new Writable({ write: () => controller.abort(reason) });
  await expect(writeRecords(stream, [record], { signal: controller.signal })).rejects.toBe(reason);
});

describe.each([
  ['a survey', async (onProgress) => (await openVectors(file('one.fbin', bin([[1]])))).survey({ onProgress })],
  ['an export', (onProgress) => writeRecords(`${folder}/one.jsonl`, [record], { onProgress })],
])('the onProgress of %s', (_, run) => {
  test('may reject, which is only a warning', async () => {
    const warning = once(process, 'warning');
    expect(await run(() => Promise.reject(reason))).toMatchObject({ rows: 1 });
    expect((await warning)[0].message).toMatch(/onProgress.*Stop/);
  });

  test('ends the call by throwing', async () => {
    const stop = () => {
      throw reason;
    };
    await expect(run(stop)).rejects.toBe(reason);
  });
});
