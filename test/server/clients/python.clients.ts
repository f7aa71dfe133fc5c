import { execFile, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, type TestContext, test } from 'vitest';
import { testCluster } from '../shards/cluster.js';
import { temporaryDirectory, testServer } from '../test-server.js';

const python = process.env.ONYX_PYTHON ?? 'python3';

function need(module: string, skip: TestContext['skip']) {
  const probe = `import importlib.util, sys; sys.exit(importlib.util.find_spec("${module}") is None)`;
  skip(spawnSync(python, ['-c', probe]).status !== 0, `${python} has no ${module}; ONYX_PYTHON names another Python`);
}

/** Runs a script beside this file, which fails by an assertion or prints one line of JSON. */
async function run(script: string, ...args: string[]) {
  const env = { ...process.env, MEM0_TELEMETRY: 'false', MEM0_DIR: temporaryDirectory(), PYTHONDONTWRITEBYTECODE: '1' };
  const { stdout } = await promisify(execFile)(python, [fileURLToPath(new URL(script, import.meta.url)), ...args], {
    env,
  });
  return JSON.parse(stdout);
}

test.for([
  ['Cosine', 1],
  ['Euclid', 2],
  ['Dot', 3],
] as const)(
  'qdrant-client gets the same answers from us as from its local mode: %s',
  async ([distance, seed], { skip }) => {
    need('qdrant_client', skip);
    const { url } = await testServer();
    const { calls, withResults } = await run('compare_with_local_mode.py', url, distance, String(seed), '1000');
    expect(calls).toBe(1000);
    expect(withResults).toBeGreaterThan(300);
  },
);

test('so do its queries over several vectors', async ({ skip }) => {
  need('qdrant_client', skip);
  const { withResults } = await run('compare_queries.py', (await testServer()).url, '4', '500');
  expect(withResults).toBeGreaterThan(400);
});

test('langchain-qdrant searches by dense vectors, by sparse ones and by both', async ({ skip }) => {
  need('langchain_qdrant', skip);
  expect(await run('langchain_session.py', (await testServer()).url)).toEqual(['dense', 'sparse', 'hybrid']);
});

test("Python's LlamaIndex adds, retrieves, filters and deletes, dense and hybrid", async ({ skip }) => {
  need('llama_index', skip);
  expect(await run('llamaindex_session.py', (await testServer()).url)).toEqual(['default', 'hybrid']);
});

test("Python's mem0 has nothing refused, and keeps all 600 memories of one entity", async ({ skip }) => {
  need('mem0', skip);
  const { url, logs } = await testServer();
  expect(await run('mem0_session.py', url)).toEqual({ left: ['likes green tea too'], linked: 600 });
  expect(logs.filter((text) => text.includes('refused'))).toEqual([]);
});

const startShards = () => testCluster(3, { newCollections: { recordLayout: 'packed', maxRecordBytes: 8192 } });

test('through a router over three shards, its calls get the same answers too', async ({ skip }) => {
  need('qdrant_client', skip);
  const { url } = await startShards();
  expect((await run('compare_with_local_mode.py', url, 'Cosine', '5', '1000')).withResults).toBeGreaterThan(300);
});

test('and so do its queries through that router', async ({ skip }) => {
  need('qdrant_client', skip);
  expect((await run('compare_queries.py', (await startShards()).url, '6', '500')).withResults).toBeGreaterThan(400);
});
