import { type SpawnSyncOptions, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { fbin, seededVectors } from '../cli/workspace.js';
import { examplesIn } from '../examples/page.js';

const here = fileURLToPath(new URL('.', import.meta.url));
const root = join(here, '..', '..');
const scratch = mkdtempSync(join(tmpdir(), 'onyx-package-'));
const { name, version, devDependencies } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
/** Further Node executables to try, divided as in PATH. */
const otherNodes = process.env.ONYX_TEST_NODES?.split(delimiter) ?? [];
/** A user's environment: none of what `npm run` added for this project, and no forced back end. */
const userEnv = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|ONYX_|NODE_)/.test(name),
  ),
);
const worked = { nearest: '1234', mode: 'graph' };
const tarball = join(scratch, `${name}-${version}.tgz`);
const prefix = join(scratch, 'global');
/** Sends `npm --global` to that prefix. */
const globalEnv = { npm_config_prefix: prefix, npm_config_prefer_offline: 'true', npm_config_audit: 'false' };

function run(cwd, command, args, options: SpawnSyncOptions = {}) {
  const result = spawnSync(command, args, { cwd, ...options, env: { ...userEnv, ...options.env }, encoding: 'utf8' });
  expect(result.status, `${command} ${args.join(' ')}\n${result.error ?? ''}${result.stdout}${result.stderr}`).toBe(0);
  return result;
}

function copyConsumer(project) {
  cpSync(join(here, 'consumer'), project, { recursive: true });
  writeFileSync(join(project, 'rows.fbin'), fbin(seededVectors(4200, 8)));
}

function install(folder, ...args) {
  const project = join(scratch, folder);
  copyConsumer(project);
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  run(project, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...args]);
  return project;
}

function job(project, [command, ...args] = [process.execPath, 'import.mjs'], options?: SpawnSyncOptions) {
  const { stdout, stderr } = run(project, command, args, options);
  return { ...JSON.parse(stdout), stderr };
}

const commandIn =
  (project, cwd = project) =>
  (line, input?) =>
    run(cwd, join(project, 'node_modules', '.bin', 'onyx'), line.split(' '), {
      env: { ONYX_KEY_FILE: 'onyx.key' },
      input,
    });

function expectWorkingCommand(project) {
  const onyx = commandIn(project);
  onyx('keygen onyx.key');
  onyx('import data rows rows.fbin --metric l2 --degree 16');
  expect(JSON.parse(onyx('search data rows --like 7 --json').stdout)).toHaveLength(10);
  expect(JSON.parse(onyx('info data rows --json').stdout)).toMatchObject({
    count: 4200,
    backend: { kernels: 'native' },
  });
}

beforeAll(() => {
  chmodSync(scratch, 0o755);
  const { code } = examplesIn('README.md').find((example) => example.code.includes('npm pack'));
  run(root, 'sh', ['-ec', code], { env: globalEnv });
  run(root, 'mv', [basename(tarball), tarball]);
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("the README's install gives the onyx command", () => {
  expect(run(scratch, join(prefix, 'bin', 'onyx'), ['--version']).stdout).toBe(`${version}\n`);
});

test('publint and Are the Types Wrong accept the tarball', () => {
  run(root, 'npx', ['--no', '--', 'publint', 'run', tarball, '--strict']);
  run(root, 'npx', ['--no', '--', 'attw', tarball, '--profile', 'esm-only']);
});

describe('installed from the tarball with --ignore-scripts', () => {
  let project: string;
  beforeAll(() => {
    project = install('tarball', tarball, '--ignore-scripts');
  });

  test('it takes less than 45 MB of disk, with its dependencies', () => {
    const kibibytes = Number.parseInt(run(project, 'du', ['-sk', 'node_modules']).stdout, 10);
    expect(1024 * kibibytes).toBeLessThan(45e6);
  });

  test("importing the library loads none of the readers', the server's or the command's packages", () => {
    const { stderr } = run(project, process.execPath, ['loaded.mjs']);
    expect(stderr).toContain('onyx-ann/dist/index.js');
    expect(stderr).not.toMatch(/onyx-ann\/dist\/(formats|h5wasm|server|cli|bundled|integrations)\//);
    const packages = new Set(stderr.match(/(?<=node_modules\/)[^/]+/g));
    expect([...packages].filter((name) => !/^(onyx-ann|node-gyp-build)$/.test(name))).toEqual([]);
  });

  test('the command runs on the prebuilt addon', () => expectWorkingCommand(project));

  test('every command that loads a package late finds it', async () => {
    const cwd = mkdtempSync(join(project, 'commands-'));
    const onyx = commandIn(project, cwd);
    onyx('keygen onyx.key');
    const fixture = (name) => join(root, 'test', 'formats', 'fixtures', name);
    const names = ['records.h5', 'records.npz', 'zstd.parquet', 'pandas.csv.gz'];
    for (const name of names) cpSync(fixture(name), join(cwd, name));
    expect(onyx(`import data notes ${names.join(' ')}`).stdout).toContain('Imported');
    expect(onyx('import data notes', readFileSync(fixture('records.h5'))).stdout).toContain('Imported 12 records');
    expect(onyx('export data notes notes.parquet').stderr).toContain('Exported 12 records');
    onyx('audit data notes');
    expect(readFileSync(join(cwd, 'onyx-audit.html'), 'utf8')).toContain('<svg');

    const server = spawn(join(project, 'node_modules', '.bin', 'onyx'), ['serve', 'data', '--port', '0'], {
      cwd,
      env: { ...userEnv, ONYX_KEY_FILE: 'onyx.key' },
    });
    const ended = once(server, 'exit');
    try {
      const url = await new Promise((resolve, reject) => {
        const listen = (text) => /http:\/\/127\.0\.0\.1:\d+/.exec(text)?.forEach(resolve);
        server.stdout.on('data', listen);
        server.stderr.on('data', listen);
        ended.then(() => reject(new Error('The server ended before it listened.')));
      });
      for (const route of ['healthz', 'metrics']) expect((await fetch(`${url}/${route}`)).status).toBe(200);
    } finally {
      server.kill();
      await ended;
    }
  });

  test('text is chunked and MCP is served with no further package, and embedding says what to install', () => {
    const cwd = mkdtempSync(join(project, 'text-'));
    const onyx = commandIn(project, cwd);
    onyx('keygen onyx.key');
    expect(JSON.parse(onyx('mcp data', '{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n').stdout)).toHaveProperty(
      'result',
    );
    expect(onyx('collections data').stdout).toContain('memory');
    writeFileSync(join(cwd, 'note.md'), '# A note');
    const args = 'import data notes note.md --embed any/model --key-file onyx.key'.split(' ');
    const { status, stderr } = spawnSync(join(project, 'node_modules', '.bin', 'onyx'), args, { cwd, env: userEnv });
    expect(String(stderr)).toMatch(/^note.md: 1 chunk.\nerror: .*npm install @huggingface\/transformers.*\n$/);
    expect(status).toBe(1);
    const licences = readFileSync(join(project, 'node_modules/onyx-ann/dist/bundled/LICENSES.txt'), 'utf8');
    for (const name of ['@modelcontextprotocol/server', '@langchain/textsplitters', 'zod'])
      expect(licences).toContain(name);
  });

  test.each([process.execPath, ...otherNodes])('the library runs by import and by require, on %s', (node) => {
    expect(job(project, [node, 'import.mjs'])).toMatchObject({ ...worked, kernels: 'native', stderr: '' });
    expect(job(project, [node, 'require.cjs'])).toMatchObject({ ...worked, kernels: 'native' });
  });

  test.runIf(process.getuid?.() === 0)('an ordinary user can run it', () => {
    const nobody = { uid: 65534, gid: 65534 };
    expect(job(project, undefined, nobody)).toMatchObject({ ...worked, kernels: 'native', stderr: '' });
  });

  test.runIf(process.platform === 'linux')('where io_uring is refused, only the I/O falls back', () => {
    const wrapper = join(scratch, 'without-io-uring');
    run(here, 'cc', ['-o', wrapper, 'without-io-uring.c']);
    const result = job(project, [wrapper, process.execPath, 'import.mjs']);
    expect(result).toMatchObject({ ...worked, kernels: 'native', io: 'threads' });
  });

  test('the types of all entry points serve a strict dependant', () => {
    const peers = ['@langchain/core', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
    run(project, 'npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', '--ignore-scripts', ...peers]);
    const flags = '--noEmit --strict --skipLibCheck --module nodenext --types node types.mts';
    run(project, join(root, 'node_modules', '.bin', 'tsc'), flags.split(' '));
    const { stdout } = run(project, process.execPath, ['-p', "typeof require('onyx-ann/langchain').OnyxVectorStore"]);
    expect(stdout).toBe('function\n');
  });
});

describe('on a platform with no prebuilt addon', () => {
  // The global install serves again, which saves making another.
  const project = join(prefix, 'lib');
  const rebuild = (env = {}) => run(project, 'npm', ['rebuild', '--global', name], { env: { ...globalEnv, ...env } });
  beforeAll(() => {
    copyConsumer(project);
    rmSync(join(project, 'node_modules', 'onyx-ann', 'prebuilds'), { recursive: true });
  });

  test('with no compiler the install step succeeds, and Onyx says once that it is portable', () => {
    rebuild({ CC: 'no-such-compiler', CXX: 'no-such-compiler' });
    const result = job(project);
    expect(result).toMatchObject({ ...worked, kernels: 'portable' });
    expect(result.stderr.match(/portable back end/g)).toHaveLength(1);
  });

  test('with a compiler it builds from source', () => {
    rebuild();
    expect(job(project)).toMatchObject({ ...worked, kernels: 'native', stderr: '' });
  });
});

test.runIf(existsSync(join(root, '.git')))('the last commit installs from a git URL', () => {
  const project = install('git', `git+${pathToFileURL(root)}`);
  expect(job(project)).toMatchObject({ ...worked, kernels: 'native', stderr: '' });
  expectWorkingCommand(project);
});
