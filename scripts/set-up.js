// Makes a checkout ready to run: dependencies, addon and dist/. What is up to date is left alone.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { builtAddon, compileAddon, reportNoAddon, root } from './addon.js';
import { bundle } from './bundle.js';
import { copyH5wasm } from './copy-h5wasm.js';
import { copyStemmers } from './copy-stemmers.js';

function readJson(...path) {
  const file = join(root, ...path);
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : undefined;
}

/** Output goes to standard error, since `npm pack` prints the tarball's name on standard output. */
function run(command, args, options) {
  const { status } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

function installDependencies() {
  const { dependencies, devDependencies } = readJson('package.json');
  const { packages } = readJson('package-lock.json');
  const isCurrent = (name) =>
    readJson('node_modules', name, 'package.json')?.version === packages[`node_modules/${name}`]?.version;
  if (Object.keys({ ...dependencies, ...devDependencies }).every(isCurrent)) return;
  console.error('Installing dependencies...');
  // `npm pack --dry-run` and `npm install --global` hand their flags down to this install.
  const flags = '--include=dev --ignore-scripts --no-audit --no-fund --no-dry-run --no-global --loglevel=error';
  run(`npm install --no-save ${flags}`, [], { shell: true });
}

function buildAddon() {
  const sources = ['binding.gyp', ...readdirSync(join(root, 'native')).map((name) => join('native', name))];
  const builtAt = statSync(builtAddon, { throwIfNoEntry: false })?.mtimeMs;
  if (builtAt !== undefined && sources.every((source) => statSync(join(root, source)).mtimeMs <= builtAt)) return;
  console.error('Building the addon...');
  const failure = compileAddon();
  if (failure === undefined) return;
  if (builtAt === undefined) return reportNoAddon(failure);
  console.error(`${failure}\nThe addon no longer builds, and the one in build/ is out of date.`);
  process.exit(1);
}

function buildTypeScript() {
  run(process.execPath, [join(root, 'node_modules', 'typescript', 'bin', 'tsc')]);
  chmodSync(join(root, 'dist', 'cli', 'main.js'), 0o755);
  // The compiler leaves the output of deleted sources behind, where it would end up in the package.
  for (const output of readdirSync(join(root, 'dist'), { recursive: true })) {
    if (output.startsWith('h5wasm') || output.startsWith('stemmers')) continue;
    const source = output.replace(/\.(js|d\.ts)$/, '.ts');
    if (source !== output && !existsSync(join(root, 'src', source))) rmSync(join(root, 'dist', output));
  }
}

installDependencies();
buildAddon();
buildTypeScript();
copyH5wasm();
await copyStemmers();
await bundle();
