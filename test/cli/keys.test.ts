import { randomBytes } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MirroredAnchor } from '../../src/cli/keys/mirrored-anchor.js';
import { fileAnchor, open } from '../../src/index.js';
import { workspace } from './workspace.js';

test('keygen writes a private key, and never overwrites one', () => {
  const { ok, fails, path } = workspace();
  ok('keygen new.key');
  const key = readFileSync(path('new.key'));
  expect([key.length, statSync(path('new.key')).mode & 0o777]).toEqual([32, 0o600]);
  fails(1, /never overwritten/, 'keygen new.key');
  expect(readFileSync(path('new.key'))).toEqual(key);
});

test('a key may be raw, hexadecimal or base64, from a file or a command', async () => {
  const { ok, fails, storeNotes, path, write } = workspace();
  await storeNotes();
  const key = readFileSync(path('onyx.key'));
  write('hex.key', `${key.toString('hex')}\r\n`);
  write('base64.key', `${key.toString('base64')}\n`);
  write('powershell.key', Buffer.from(`\ufeff${key.toString('hex')}\r\n`, 'utf16le'));
  write('other.key', randomBytes(32));
  expect(ok('count data notes --key-file hex.key').stdout).toBe('3\n');
  expect(ok('count data notes --key-file powershell.key').stdout).toBe('3\n');
  const withCommand = (command) => ['count', 'data', 'notes', '--key-command', command];
  expect(ok(withCommand('cat base64.key'))).toMatchObject({
    stdout: '3\n',
    stderr: expect.stringMatching(/--anchor-file/),
  });
  expect(fails(1, /did not print a key/, withCommand('echo hunter2')).stderr).not.toContain('hunter2');
  fails(1, /exit code 3/, withCommand('cat onyx.key; exit 3'));
  fails(1, /WRONG_KEY/, 'count data notes --key-file other.key');
});

test('a restore can be rehearsed without touching the anchor, and then made for good', async () => {
  const { ok, fails, storeNotes, path } = workspace();
  await storeNotes();
  ok('backup data monday');
  ok('delete data notes a');
  const anchor = readFileSync(path('onyx.key.anchor'));
  expect(ok('verify monday --no-anchor').stdout).toMatch(/ok: 3 records/);
  expect(readFileSync(path('onyx.key.anchor'))).toEqual(anchor);
  renameSync(path('data'), path('abandoned'));
  cpSync(path('monday'), path('data'), { recursive: true });
  fails(1, /--accept-rollback.*ROLLED_BACK.*--no-anchor/s, 'count data notes');
  expect(ok('count data notes --accept-rollback').stdout).toBe('3\n');
  fails(1, /ROLLED_BACK/, 'count abandoned notes');
});

test('a wiped directory does not pass for a new database', async () => {
  const { ok, fails, storeNotes, path } = workspace();
  await storeNotes();
  rmSync(path('data'), { recursive: true });
  fails(1, /ROLLED_BACK/, 'import data notes notes.jsonl');
  ok('import data notes notes.jsonl --accept-rollback');
});

test("after rotate-key only the new key opens, and its anchor knows the database's history", async () => {
  const { ok, fails, json, storeNotes, path } = workspace();
  await storeNotes();
  mkdirSync(path('keys'));
  ok('keygen keys/new.key');
  const rotate = 'rotate-key data --new-key-file keys/new.key';
  expect(json(rotate)).toEqual([{ rotated: true }]);
  fails(1, /WRONG_KEY/, 'count data notes');
  // An anchor that began empty would take the wiped directory for a new place.
  renameSync(path('data'), path('hidden'));
  fails(1, /ROLLED_BACK/, 'import data notes notes.jsonl --key-file keys/new.key');
  rmSync(path('data'), { recursive: true, force: true });
  renameSync(path('hidden'), path('data'));
  expect(ok('count data notes --key-file keys/new.key')).toMatchObject({ stdout: '3\n', stderr: '' });
  expect(json(rotate)).toEqual([{ rotated: false }]);
});

test('rotate-key refuses a key that could not be had again', async () => {
  const { ok, fails, storeNotes } = workspace();
  await storeNotes();
  fails(2, /different key each time/, ['rotate-key', 'data', '--new-key-command', 'head -c 32 /dev/urandom']);
  fails(2, /same as the old/, 'rotate-key data --new-key-file onyx.key');
  expect(ok('count data notes').stdout).toBe('3\n');
});

test('whichever anchor write a rotation dies at, one key opens it with its own anchor and nothing lost', async () => {
  const { path } = workspace();
  const keys = [randomBytes(32), randomBytes(32)];
  const winners = new Set();
  for (let fatal = 0, finished = false; !finished; fatal++) {
    const directory = path(`data${fatal}`);
    const anchors = ['old', 'new'].map((name) => fileAnchor(path(`${name}${fatal}.anchor`)));
    const first = await open(directory, { key: keys[0], anchor: anchors[0] });
    await (await first.createCollection('notes', { dimensions: 1 })).upsert([{ id: 'a', vector: [1] }]);
    await first.close();

    let writes = 0;
    const [source, mirror] = anchors.map((anchor) => ({
      read: (name) => anchor.read(name),
      compareAndSwap: (...swap) =>
        writes++ >= fatal ? Promise.reject(new Error('cut')) : anchor.compareAndSwap(...swap),
    }));
    const mirrored = new MirroredAnchor(source, mirror);
    const rotating = await open(directory, { key: keys[0], anchor: mirrored }).catch(() => undefined);
    await mirrored
      .startMirroring()
      .then(() => rotating?.rotateKey(keys[1]))
      .catch(() => {});
    await rotating?.close().catch(() => {});
    finished = writes <= fatal;

    const outcomes = [];
    for (const index of [0, 1]) {
      const database = await open(directory, { key: keys[index], anchor: anchors[index] }).catch((error) => error);
      outcomes.push(database.code ?? (await (await database.collection('notes')).count()));
      await database.close?.();
    }
    expect(outcomes.toSorted()).toEqual([1, 'WRONG_KEY']);
    winners.add(outcomes.indexOf(1));
    if (outcomes[1] === 1) expect(existsSync(path(`new${fatal}.anchor`))).toBe(true);
  }
  expect(winners).toEqual(new Set([0, 1]));
});
