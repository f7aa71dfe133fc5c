import { appendFileSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileAnchor } from '../../src/index.js';
import { expectRefusal, scratchDirectory } from '../support/fixtures.js';

test('a swap takes effect only over the value that it names, and outlasts the object', async () => {
  const path = join(scratchDirectory(), 'new', 'anchor');
  const anchor = fileAnchor(path);
  expect(await anchor.read('__proto__')).toBeUndefined();
  expect(await anchor.compareAndSwap('__proto__', undefined, Buffer.of(1))).toBe(true);
  expect(await anchor.compareAndSwap('__proto__', undefined, Buffer.of(2))).toBe(false);
  expect(await anchor.compareAndSwap('__proto__', Buffer.of(1), Buffer.of(3))).toBe(true);
  expect([...(await fileAnchor(path).read('__proto__'))]).toEqual([3]);
  if (process.platform !== 'win32') expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('of several that race for one name, one wins, and other names are kept', async () => {
  const path = join(scratchDirectory(), 'anchor');
  const names = ['shared', 'shared', 'shared', 'own'];
  const won = await Promise.all(
    names.map((name, index) => fileAnchor(path).compareAndSwap(name, undefined, Buffer.of(index))),
  );
  expect(won.filter(Boolean)).toHaveLength(2);
  expect([...(await fileAnchor(path).read('shared'))]).toEqual([won.indexOf(true)]);
  expect([...(await fileAnchor(path).read('own'))]).toEqual([3]);
});

test.each(['secret words', '12345', '["a"]', '{"name":"my-package"}'])(
  'a file that holds %s is refused and kept',
  async (text) => {
    const path = join(scratchDirectory(), 'other');
    writeFileSync(path, text);
    await expectRefusal(
      fileAnchor(path).compareAndSwap('name', undefined, Buffer.of(1)),
      'CORRUPT',
      /not an anchor file/,
    );
    expect(readFileSync(path, 'utf8')).toBe(text);
  },
);

test('a swap adds one line whatever the file holds, and outdated lines do not pile up', async () => {
  const path = join(scratchDirectory(), 'anchor');
  const [anchor, other] = [fileAnchor(path), fileAnchor(path)];
  const names = Array.from({ length: 500 }, (_, number) => `name-${number}`);
  const swapAll = (old, next) => Promise.all(names.map((name) => anchor.compareAndSwap(name, old, next)));
  await swapAll(undefined, Buffer.of(0));
  const before = readFileSync(path, 'utf8');
  await anchor.compareAndSwap('one', undefined, Buffer.of(7));
  expect(readFileSync(path, 'utf8')).toBe(`${before}{"one":"07"}\n`);
  for (let round = 1; round <= 20; round++) {
    expect(await swapAll(Buffer.of(round - 1), Buffer.of(round))).not.toContain(false);
    if (round % 3 === 0) expect([...(await other.read('name-9'))]).toEqual([round]);
  }
  expect(statSync(path).size).toBeLessThan(6 * before.length);
  expect([...(await other.read('one'))]).toEqual([7]);
});

test.each(['{"name":"0', '\0\0\0\0"02"}\n'])('a last line that a crash has torn to %j is left out', async (torn) => {
  const path = join(scratchDirectory(), 'anchor');
  await fileAnchor(path).compareAndSwap('name', undefined, Buffer.of(1));
  appendFileSync(path, torn);
  expect(await fileAnchor(path).compareAndSwap('name', Buffer.of(1), Buffer.of(3))).toBe(true);
  expect([...(await fileAnchor(path).read('name'))]).toEqual([3]);
  appendFileSync(path, 'damage\n{"name":"04"}\n');
  await expectRefusal(fileAnchor(path).read('name'), 'CORRUPT', /not an anchor file/);
});

test('a file of release 1.0 keeps its values', async () => {
  const path = join(scratchDirectory(), 'anchor');
  writeFileSync(path, '{"first":"01","second":"02"}');
  expect(await fileAnchor(path).compareAndSwap('first', Buffer.of(1), Buffer.of(3))).toBe(true);
  const values = await Promise.all(['first', 'second'].map((name) => fileAnchor(path).read(name)));
  expect(values).toEqual([Buffer.of(3), Buffer.of(2)]);
});
