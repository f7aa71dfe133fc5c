import { expect, test, vi } from 'vitest';
import { fill, points, testServer } from './test-server.js';

test('preload does not show the order of the names', async () => {
  const first = await testServer();
  const names = [...'abcdefghijklmn'];
  for (const name of names) await first.database.createCollection(name, { dimensions: 1 });
  await first.stop();
  const loaded: string[] = [];
  await testServer(
    { preload: true },
    {
      ...first,
      wrap(database) {
        const collection = database.collection.bind(database);
        database.collection = (name) => {
          if (names.includes(name)) loaded.push(name);
          return collection(name);
        };
        return database;
      },
    },
  );
  expect(loaded).not.toEqual(names);
  expect(loaded.toSorted()).toEqual(names);
});

test('a change of aliases lists no collections, of which there may be many', async () => {
  const server = await testServer();
  await fill(server);
  const listings = vi.spyOn(server.database, 'listCollections');
  const statusOf = async (alias_name: string, collection_name: string) => {
    const actions = [{ create_alias: { alias_name, collection_name } }];
    return (await server.call('POST', '/collections/aliases', { actions })).status;
  };
  expect([await statusOf('a', 'c'), await statusOf('c', 'c'), await statusOf('b', 'a')]).toEqual([200, 409, 404]);
  expect(listings).not.toHaveBeenCalled();
});

test('a group whose value can be no id is looked up like any other', async () => {
  const server = await testServer();
  await fill(server, [{ id: 1, vector: [0, 0], payload: { author: '\ud800' } }]);
  await server.database.createCollection('authors', { dimensions: 1 });
  const body = { query: [0, 0], group_by: 'author', with_lookup: 'authors' };
  expect((await server.ok('POST', `${points}/query/groups`, body)).groups).toMatchObject([{ hits: [{ id: 1 }] }]);
});
