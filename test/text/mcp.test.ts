import { mkdirSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { main, workspace } from '../cli/workspace.js';
import { env } from './stand-in/environment.js';

async function connect({ path }, flags = [], options = {}) {
  const args = [main, 'mcp', path('data'), '--key-file', path('onyx.key'), ...flags];
  const transport = new StdioClientTransport({ command: process.execPath, args, env, stderr: 'pipe' });
  let stderr = '';
  transport.stderr.on('data', (chunk) => {
    stderr += chunk;
  });
  const client = new Client({ name: 'test', version: '1' }, options);
  onTestFinished(() => client.close());
  await client.connect(transport);
  async function call(name, input) {
    const { isError, content, structuredContent } = await client.callTool({ name, arguments: input });
    if (isError) throw new Error(content[0].text);
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return structuredContent;
  }
  const recall = async (input) => (await call('recall', input)).memories.map(({ text }) => text);
  return { client, call, recall, stderr: () => stderr };
}

test('it remembers, recalls by meaning and by filter, and forgets, across a restart', async () => {
  const space = workspace();
  const first = await connect(space, ['--embed', 'hub/small']);
  expect((await first.client.listTools()).tools.map(({ name }) => name)).toEqual(['remember', 'recall', 'forget']);
  const [{ id }] = await Promise.all([
    first.call('remember', { text: 'Red car', metadata: { user: 'ann', year: 2020 } }),
    first.call('remember', { text: 'Likes green tea', metadata: { user: 'bo', year: 2024 } }),
    first.call('remember', { text: 'Aisle seat', id: 'seat' }),
  ]);
  await first.call('remember', { text: 'Window seat', id: 'seat' });
  await first.client.close();

  const { call, recall } = await connect(space, [], { versionNegotiation: { mode: 'auto' } });
  expect((await call('recall', { query: 'automobile', k: 1 })).memories).toEqual([
    { id, score: expect.any(Number), text: 'Red car', metadata: { user: 'ann', year: 2020 } },
  ]);
  expect(await recall({ query: 'automobile', filter: { year: { $gte: 2022 } } })).toEqual(['Likes green tea']);
  expect(await call('forget', { ids: [id, 'no such id'] })).toEqual({ forgotten: 1 });
  expect(await call('forget', { filter: { user: 'bo' } })).toEqual({ forgotten: 1 });
  expect(await recall({ query: 'car' })).toEqual(['Window seat']);
});

test('with no model it goes by keywords, and bad calls are refused, change nothing and are not logged', async () => {
  const { call, recall, stderr } = await connect(workspace());
  await call('remember', { text: 'The secret car' });
  for (const [name, input, message] of [
    ['remember', { text: ' ' }, /blank/],
    ['remember', { text: 'secret '.repeat(10_000) }, /65536|65,536/],
    ['recall', { query: 'secret', filters: { user: 'ann' } }, /filters/],
    ['recall', { query: 'secret', filter: { user: { $like: 'secret' } } }, /\$like/],
    ['recall', { query: 'secret', k: 101 }, /100/],
    ['forget', {}, /either ids or a filter/],
    ['forget', { filter: {} }, /needs a filter/],
  ]) {
    await expect(call(name, input)).rejects.toThrow(message);
  }
  expect(await recall({ query: 'cars' })).toEqual(['The secret car']);
  expect(await recall({ query: 'automobile' })).toEqual([]);
  expect(stderr()).not.toMatch(/secret/);
});

test('it recalls imported files beside its memories', async () => {
  const space = workspace();
  mkdirSync(space.path('notes'));
  space.write('notes/car.md', 'The car is red.');
  space.ok('import data memory notes --embed hub/small', { env });
  const { call, recall } = await connect(space);
  await call('remember', { text: 'Likes tea' });
  expect(await recall({ query: 'automobile' })).toEqual(['The car is red.', 'Likes tea']);
});

test('it ends when its input does or on a signal, and refuses a collection that it cannot add to', async () => {
  const { ok, fails, start, storeNotes } = workspace();
  await storeNotes();
  expect(ok('mcp data', { input: '' }).stdout).toBe('');
  fails(1, /no model to make more/, 'mcp data --collection notes', { input: '' });
  const { child, ended } = start('mcp data');
  child.stdin.write('{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n');
  await new Promise((resolve) => child.stdout.once('data', resolve));
  child.kill('SIGTERM');
  expect(await ended).toMatchObject({ status: 143 });
});
