import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fileAnchor, generateKey, open } from '../../src/index.js';
import { AdminClient } from '../../src/server/client/admin-client.js';
import { testServer } from '../server/test-server.js';
import { notes, workspace } from './workspace.js';

async function threePeople() {
  const place = workspace();
  const { path, write } = place;
  const openWith = (key, options = {}) =>
    open(path('data'), { key: readFileSync(path(key)), anchor: fileAnchor(path(`${key}.anchor`)), ...options });
  const database = await openWith('onyx.key');
  for (const name of ['ann', 'bob', 'cy']) {
    await (await database.createCollection(name, { dimensions: 3, filterFields: { user: 'keyword' } })).upsert(notes);
  }
  await database.close();
  for (const key of ['new.key', 'newer.key']) write(key, generateKey());
  const snapshots = () => readdirSync(path('data')).filter((name) => name.endsWith('.snapshot'));
  return { ...place, openWith, snapshots };
}

test('erase rewrites one collection, changes the key, and carries over the anchor of them all', async () => {
  const { json, fails, openWith, snapshots, path } = await threePeople();
  const before = snapshots();
  fails(2, /not several/, 'erase data ann --id a --drop --new-key-file new.key');
  fails(1, /"dee".*NOT_FOUND/, 'erase data dee --drop --new-key-file new.key');
  fails(2, /in the clear/, 'erase --url http://example.invalid --new-key-file new.key');
  expect(json('erase data ann --filter {"user":"ann"} --new-key-file new.key')).toEqual([{ deleted: 2 }]);
  expect(snapshots().filter((name) => before.includes(name))).toHaveLength(2);
  fails(2, /erased nothing/, 'erase data bob --id a --new-key-file new.key');
  for (const name of snapshots()) expect(readFileSync(path('new.key.anchor'), 'utf8')).toContain(name.slice(0, 16));
  await expect(openWith('onyx.key')).rejects.toMatchObject({ code: 'WRONG_KEY' });
  const database = await openWith('new.key');
  const counts = ['ann', 'bob'].map(async (name) => (await database.collection(name)).count());
  expect(await Promise.all(counts)).toEqual([1, 3]);
  await database.close();
});

test('erase and rotate-key reach a running server, which starts again with the new key', async () => {
  const { json, start, openWith, snapshots, path } = await threePeople();
  const before = snapshots();
  const server = start('serve data --port 0');
  let log = '';
  server.child.stderr.on('data', (piece) => {
    log += piece;
  });
  await expect.poll(() => log, { timeout: 60_000 }).toContain('"ready"');
  const [url] = /http:[^"]+/.exec(log);
  expect(json(`erase --url ${url} bob --drop --new-key-file new.key`)).toEqual([{ deleted: 0, dropped: 'bob' }]);
  expect(json(`rotate-key --url ${url} --no-rewrite --new-key-file newer.key`)).toEqual([{ rotated: true }]);
  expect(await new AdminClient({ url }).count('cy')).toBe(3);
  server.child.kill('SIGKILL');
  await server.ended;
  expect(log).not.toContain(readFileSync(path('new.key')).toString('hex'));
  expect(snapshots().filter((name) => before.includes(name))).toHaveLength(2);
  renameSync(path('newer.key'), path('onyx.key'));
  const database = await openWith('onyx.key');
  expect(await database.listCollections()).toEqual(['ann', 'cy']);
  await database.close();
});

test("the server erases every record of a point, and a dropped collection's aliases", async () => {
  const { ok, call, url, directory } = await testServer();
  const vectors = { title: { size: 1, distance: 'Dot' }, body: { size: 1, distance: 'Dot' } };
  for (const name of ['c', 'd']) await ok('PUT', `/collections/${name}`, { vectors });
  await ok('PUT', '/collections/c/points', { points: [1, 2].map((id) => ({ id, vector: { title: [1], body: [2] } })) });
  await ok('POST', '/collections/aliases', { actions: [{ create_alias: { collection_name: 'd', alias_name: 'e' } }] });
  const admin = new AdminClient({ url });
  expect(await admin.erase({ collection: 'c', ids: ['1'] }, generateKey())).toBe(1);
  expect(await admin.count('c')).toBe(2);
  const snapshots = () => readdirSync(directory).filter((name) => name.endsWith('.snapshot'));
  const before = snapshots();
  await admin.erase({ collection: 'e', drop: true }, generateKey());
  expect(
    snapshots()
      .map((name) => before.includes(name))
      .sort(),
  ).toEqual([false, true]);
  const key = Buffer.from(generateKey()).toString('hex');
  for (const body of [{ key: 'short' }, { key, ids: ['2'] }, { key, collection: 'c', id: ['2'] }]) {
    expect((await call('POST', '/onyx/erase', body)).status).toBe(400);
  }
});
