import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { main, workspace } from '../cli/workspace.js';
import { startS3Mock } from '../support/s3-mock.js';
import { env as standIn } from '../text/stand-in/environment.js';
import { pipeline } from '../text/stand-in/transformers.mjs';
import { examplesIn, installProgram, outputShownIn, root, run } from './page.js';

const readme = readFileSync(join(root, 'README.md'), 'utf8');
const examples = examplesIn('README.md');
const under = (heading) => examples.filter((example) => example.heading === heading);

/** A user's shell with `onyx` on the path, in a directory that has only the key, where the README puts it. */
function terminal() {
  const cwd = workspace().path();
  mkdirSync(join(cwd, 'bin'));
  symlinkSync(main, join(cwd, 'bin/onyx'));
  const PATH = [join(cwd, 'bin'), dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, ONYX_KEY_FILE: join(cwd, 'onyx.key'), XDG_CACHE_HOME: join(cwd, 'cache') };
  const type = async (code, more = {}) => (await run('sh', ['-ec', code], { cwd, env: { ...env, ...more } })).stdout;
  return { cwd, env, type };
}

/** Takes a free port in place of the usual one, which something else may hold. */
async function serve({ cwd, env }, command) {
  const server = spawn('sh', ['-c', `exec ${command.trim()} --port 0`], { cwd, env });
  onTestFinished(() => void server.kill('SIGKILL'));
  const ended = once(server, 'exit');
  let log = '';
  server.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const address = /http:\/\/127\.0\.0\.1:\d+/;
  await expect.poll(() => log, { timeout: 60_000, interval: 20 }).toMatch(address);
  const url = address.exec(log)[0];
  await expect.poll(async () => (await fetch(`${url}/readyz`)).status, { timeout: 60_000 }).toBe(200);
  return { url, kill: () => server.kill('SIGKILL') && ended };
}

/** Asks as a framework does, which embeds the question itself. */
async function nearestPayload(url, question) {
  const { data } = await (await pipeline('', 'Xenova/all-MiniLM-L6-v2'))(question);
  const reply = await fetch(`${url}/collections/meaning/points/query`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ query: [...data], limit: 1, with_payload: true }),
  });
  return (await reply.json()).result.points[0].payload;
}

test('the README has no example that these tests pass over', () => {
  expect(examples.map(({ heading }) => heading)).toEqual([
    ...Array(2).fill('Try it'),
    ...Array(2).fill('Search a folder of documents'),
    ...Array(2).fill('Serve it'),
    'Back it up and restore it',
    'Bring your own vectors',
    'In a program',
    "As an assistant's memory",
  ]);
});

// The block after them, which installs the command, is run by test/package.
test("the README's first commands are steps of CI", () => {
  const steps = readFileSync(join(root, '.ci/run'), 'utf8').replaceAll(' --silent', '');
  const commands = under('Try it')[0].code.replace(/ +#.*/g, '').trim().split('\n');
  expect(commands).toHaveLength(2);
  for (const command of commands) expect(steps).toContain(command);
});

test('a folder is searched, served, killed, backed up to a bucket and restored, as the README says', async () => {
  const shell = terminal();
  rmSync(shell.env.ONYX_KEY_FILE);
  const [byWords, byMeaning] = under('Search a folder of documents');
  // The stand-in is left out of the first, which must need no model.
  expect((await shell.type(byWords.code)).replace(/^Imported 2 records .*\n/, '')).toBe(byWords.output);
  expect((await shell.type(byMeaning.code, standIn)).replace(/^Imported 2 records .*\n/, '')).toBe(byMeaning.output);

  const [serving, importing] = under('Serve it');
  const server = await serve(shell, serving.code);
  const [, textKey] = /content_payload_key="(\w+)"/.exec(readme);
  expect((await nearestPayload(server.url, 'automobile'))[textKey]).toBe('The car needs new tyres.');
  writeFileSync(join(shell.cwd, 'notes/shopping.md'), 'Buy peanut butter.');
  const imported = await shell.type(importing.code.replace('http://127.0.0.1:6333', server.url));
  expect(imported).toMatch(/^Imported 1 record .* 2 unchanged/);
  await server.kill();

  const bucket = await startS3Mock();
  onTestFinished(() => bucket.stop());
  const restored = await shell.type(under('Back it up and restore it')[0].code, bucket.env);
  expect(restored).toContain('"words" is ok: 3 records');
  expect(restored).toContain('Buy peanut butter.');
});

test("the README's vectors are imported, searched and audited", async () => {
  const { cwd, type } = terminal();
  symlinkSync(join(root, 'demo'), join(cwd, 'demo'));
  expect(await type(under('Bring your own vectors')[0].code)).toMatch(/prince/);
  expect(readdirSync(cwd).filter((name) => name.endsWith('.html'))).toHaveLength(1);
});

test("the README's program prints what it says, also when run again", async () => {
  const [{ code }] = under('In a program');
  const runProgram = installProgram(workspace().path(), code);
  expect(outputShownIn(code)).not.toBe('');
  for (let time = 0; time < 2; time++) expect(await runProgram()).toBe(outputShownIn(code));
});

test("the README's settings give an MCP client a memory", async () => {
  const { cwd, env } = terminal();
  const settings = JSON.parse(under("As an assistant's memory")[0].code.replaceAll('/path/to', cwd));
  const client = new Client({ name: 'test', version: '1' });
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ ...settings.mcpServers.onyx, env: { PATH: env.PATH, ...standIn } }));
  await client.callTool({ name: 'remember', arguments: { text: 'The car is red.' } });
  const { structuredContent } = await client.callTool({ name: 'recall', arguments: { query: 'automobile' } });
  expect(structuredContent).toMatchObject({ memories: [{ text: 'The car is red.' }] });
});
