import { expect, test } from 'vitest';
import { jsonLines, notes, workspace } from './workspace.js';

const env = { ONYX_API_KEY: 'a-key-that-is-for-this-test-alone' };
const remote = { env: { ...env, ONYX_KEY_FILE: '' } };

async function listening(start: ReturnType<typeof workspace>['start'], line: string) {
  const server = start(`${line} --port 0`, env);
  let log = '';
  server.child.stderr.on('data', (chunk) => {
    log += chunk;
  });
  await server.says(/"msg":"ready"/);
  return { ...server, url: /"url":"([^"]+)"/.exec(log)[1] };
}

test('the commands on records work through a server, and onyx copy takes its collections to shards', async () => {
  const { start, write, ok, json, fails } = workspace();
  const [single, ...shards] = await Promise.all(
    [0, 1, 2].map((n) => listening(start, `serve data${n} --anchor-file anchor${n}`)),
  );
  const router = await listening(start, `route --shard ${shards[0].url} --shard ${shards[1].url}`);
  write('notes.jsonl', jsonLines(notes));
  expect(json(`import --url ${single.url} notes notes.jsonl --filter-field user:keyword`, remote)).toMatchObject([
    { imported: 3 },
  ]);
  const actions = [{ create_alias: { alias_name: 'latest', collection_name: 'notes' } }];
  const headers = { 'api-key': env.ONYX_API_KEY, 'content-type': 'application/json' };
  await fetch(`${single.url}/collections/aliases`, { method: 'POST', headers, body: JSON.stringify({ actions }) });
  const copy = `copy --from ${single.url} --to ${router.url}`;
  expect(json(copy, remote)).toEqual([{ collection: 'notes', copied: 3 }]);
  fails(1, /already has "notes"/, copy, remote);

  const url = `--url ${router.url}`;
  expect(json(`search ${url} latest --like a --filter {"user":"ann"}`, remote)).toMatchObject([
    [{ id: 'c', text: 'third' }],
  ]);
  expect(JSON.parse(fails(1, /no record with the id "z"/, `get ${url} notes b z --json`, remote).stdout)).toEqual(
    notes[1],
  );
  expect(json(`export ${url} notes`, remote).sort((one, other) => one.id.localeCompare(other.id))).toEqual(notes);
  expect(ok(`tune ${url} notes`, remote).stderr).toMatch(/nothing to tune/);
  fails(2, /Leave the directory out/, `search data notes ${url} --like a`, remote);
  fails(2, /missing required argument 'ids'/, `get ${url} notes`, remote);
  fails(2, /given twice/, `route --shard ${single.url} --shard ${single.url}`);

  shards[1].child.kill('SIGKILL');
  await shards[1].ended;
  fails(1, /Shard 2 of 2 cannot be reached/, `count ${url} notes`, remote);
  router.child.kill('SIGTERM');
  expect(await router.ended).toMatchObject({ status: 0 });
});
