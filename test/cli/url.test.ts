import { createServer } from 'node:net';
import { expect, test } from 'vitest';
import { workspace } from './workspace.js';

async function freePort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

test('while a server holds the lock, --url reaches it with the API key alone', async () => {
  const { ok, fails, json, storeNotes, start } = workspace();
  await storeNotes();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const apiKey = 'a-key-that-is-for-this-test-alone';
  const server = start(`serve data --port ${port} --backup-dir backups`, { ONYX_API_KEY: apiKey });
  server.child.stdout.resume();
  await expect.poll(async () => (await fetch(`${url}/readyz`)).status, { timeout: 60_000 }).toBe(200);

  fails(1, /LOCKED.*--url/s, 'info data');
  fails(1, /key/i, `info --url ${url}`, { env: { ONYX_API_KEY: 'another' } });
  fails(2, /not a server's URL/, 'info --url localhost:6333');
  fails(2, /Leave the directory out/, `info data notes --url ${url}`);
  const remote = { env: { ONYX_KEY_FILE: '', ONYX_API_KEY: apiKey } };
  ok(`configure --url ${url} notes --max-record-bytes 256`, remote);
  expect(json(`info --url ${url}`, remote)).toMatchObject([{ count: 3, settings: { maxRecordBytes: 256 } }]);
  ok(`compact --url ${url} notes`, remote);
  expect(json(`verify --url ${url}`, remote)).toMatchObject([{ ok: true, records: 3 }]);
  ok(`backup --url ${url} monday`, remote);
  ok(`backup --url ${url} monday --incremental`, remote);
  expect(json('verify backups/monday --no-anchor')).toMatchObject([{ ok: true, records: 3 }]);

  server.child.kill('SIGTERM');
  expect(await server.ended).toMatchObject({ status: 0 });
});
