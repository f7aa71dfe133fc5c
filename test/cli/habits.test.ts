import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.js';
import { jsonLines, notes, seededVectors, workspace } from './workspace.js';

const manual = readFileSync(new URL('../../docs/command-line.md', import.meta.url), 'utf8');

test('every command has an example in its help, and a place in the manual', () => {
  for (const command of createProgram().commands) {
    let help = '';
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`Examples?:\n.*onyx ${command.name()} `));
    expect(manual).toContain(`onyx ${command.name()} `);
    // These have pages of their own.
    if (['serve', 'route', 'mcp', 'audit'].includes(command.name())) continue;
    for (const { long } of command.options) expect(manual, command.name()).toContain(long);
  }
});

test('a wrong call exits with 2 and a failure with 1, and neither creates a database', () => {
  const { ok, fails, path } = workspace();
  const { version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  expect(ok('--version').stdout).toBe(`${version}\n`);
  fails(2, /Did you mean search/, 'serach');
  fails(2, /--vector, --queries or --like/, 'search data notes');
  fails(2, /whole number/, 'search data notes --like a -k 0');
  fails(2, /No key was given/, 'info data', { env: { ONYX_KEY_FILE: '' } });
  fails(1, /NOT_FOUND/, 'info data');
  expect(existsSync(path('data'))).toBe(false);
});

test("starting loads neither the server's nor the file readers' dependencies", () => {
  const { ok, write, path } = workspace();
  write('hooks.mjs', 'export function load(url, context, next) { process._rawDebug(url); return next(url, context); }');
  write('register.mjs', "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);");
  const { stderr } = ok('--help', { env: { NODE_OPTIONS: `--import ${path('register.mjs')}` } });
  expect(stderr).toMatch(/node_modules\/commander/);
  expect(stderr).not.toMatch(/node_modules\/(fastify|pino|prom-client|echarts|h5wasm|hyparquet|csv-parse)/);
});

test('control characters in stored text are never printed raw', () => {
  const { ok, run, json } = workspace();
  const hostile = '\u001b]0;owned\u0007\u009b2J';
  ok('import data notes', { input: jsonLines([{ id: hostile, vector: [1], text: hostile, metadata: { hostile } }]) });
  const outputs = [run('search data notes --vector 1'), run(['get', 'data', 'notes', hostile, `${hostile}!`])];
  for (const { stdout, stderr } of outputs) {
    expect(stdout).toContain('owned');
    expect((stdout + stderr).replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  }
  expect(json('search data notes --vector 1')[0][0].text).toBe(hostile);
});

test('a closed pipe ends an export quietly', async () => {
  const { ok, start } = workspace();
  ok('import data wide', { input: jsonLines(seededVectors(1000, 64).map((vector) => ({ vector }))) });
  const { child, ended } = start('export data wide');
  await once(child.stdout, 'data');
  child.stdout.destroy();
  expect(await ended).toMatchObject({ status: 0, stderr: expect.not.stringMatching(/error|EPIPE/i) });
});

test('Ctrl-C ends an import that waits for input, and leaves nothing of it', async () => {
  const { storeNotes, json, start } = workspace();
  await storeNotes();
  const { child, ended, says } = start('import data more -');
  child.stdin.write(jsonLines(seededVectors(3000, 32).map((vector) => ({ vector }))));
  await says(/Creating "more"/);
  child.kill('SIGINT');
  expect(await ended).toMatchObject({ status: 130, stderr: expect.stringMatching(/Interrupted/) });
  expect(json('info data')).toMatchObject([{ name: 'notes', count: notes.length }]);
});
