import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, expect, test } from 'vitest';

const model = 'Xenova/all-MiniLM-L6-v2';
const root = fileURLToPath(new URL('../../..', import.meta.url));
const project = mkdtempSync(join(tmpdir(), 'onyx-model-'));
const command = join(project, 'node_modules', '.bin', 'onyx');
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_config_local_prefix/.test(name))),
  ONYX_KEY_FILE: 'onyx.key',
};
const run = (file, args, more = {}) => execFileSync(file, args, { cwd: project, env, encoding: 'utf8', ...more });
const json = (args, more?) => JSON.parse(run(command, [...args, '--json'], more));

beforeAll(() => {
  const tarball = run('npm', ['pack', '--silent', '--pack-destination', project], { cwd: root }).trim();
  const peer = `@huggingface/transformers@${process.env.ONYX_TEST_TRANSFORMERS ?? 'latest'}`;
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', `./${tarball}`, peer]);
  run(command, ['keygen', 'onyx.key']);
  mkdirSync(join(project, 'notes'));
  writeFileSync(join(project, 'notes', 'health.md'), '# Health\n\nPeanuts make my throat swell.');
  writeFileSync(join(project, 'notes', 'travel.md'), '# Travel\n\nI always book an aisle seat.');
  writeFileSync(join(project, 'notes', 'work.txt'), 'The proxy fails with ERR_CONN_RESET.');
});
afterAll(() => rmSync(project, { recursive: true, force: true }));

test('the embedder gives vectors of length 1 that follow meaning, for texts of any length', () => {
  const program = `import { embedder } from 'onyx-ann/embed';
    const embed = await embedder('${model}');
    const vectors = await embed(['A dog barks.', 'The puppy is loud.', 'Interest rates rose.', '', 'long '.repeat(5000)]);
    console.log(JSON.stringify(vectors.map((vector) => vector instanceof Float32Array && [...vector])));`;
  const vectors = JSON.parse(run(process.execPath, ['--input-type=module', '-e', program]));
  expect(vectors.map((vector) => vector.length)).toEqual([384, 384, 384, 384, 384]);
  for (const vector of vectors) expect(Math.hypot(...vector)).toBeCloseTo(1, 4);
  const [dog, puppy, rates] = vectors;
  const likeDog = (vector) => vector.reduce((sum, value, index) => sum + value * dog[index], 0);
  expect(likeDog(puppy)).toBeGreaterThan(likeDog(rates) + 0.3);
});

test('a folder is found by meaning, and by the same model from a folder with no network', () => {
  expect(json(['import', 'data', 'memory', 'notes', '--embed', model])).toMatchObject({ imported: 3 });
  const search = ['search', 'data', 'memory', '--text', 'food allergy'];
  expect(json(search)[0].text).toMatch(/Peanuts/);
  renameSync(join(project, 'node_modules/@huggingface/transformers/.cache', model), join(project, 'minilm'));
  writeFileSync(join(project, 'offline.cjs'), 'globalThis.fetch = () => process.exit(9);');
  const offline = { env: { ...env, NODE_OPTIONS: '--require ./offline.cjs' } };
  expect(json(['import', 'data', 'memory', 'notes', '--embed', 'minilm'], offline)).toMatchObject({ unchanged: 3 });
  expect(json(search, offline)[0].text).toMatch(/Peanuts/);
});

test('an MCP client recalls by meaning', async () => {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command, args: ['mcp', 'data', '--embed', model], cwd: project, env }),
  );
  try {
    await client.callTool({ name: 'remember', arguments: { text: 'My daughter plays the cello.' } });
    const { structuredContent } = await client.callTool({ name: 'recall', arguments: { query: 'musical instrument' } });
    expect(structuredContent.memories[0].text).toMatch(/cello/);
  } finally {
    await client.close();
  }
});
