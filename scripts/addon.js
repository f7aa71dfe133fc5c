import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));
export const builtAddon = join(root, 'build', 'Release', 'onyx.node');
export const isMusl = process.platform === 'linux' && !process.report.getReport().header.glibcVersionRuntime;

/** Tries Onyx's own loader in another process, since an addon that was built for another system may crash. */
export function addonLoads() {
  const probe = "import { loadAddon } from './dist/kernels/addon.js'; process.exit('addon' in loadAddon() ? 0 : 1);";
  return spawnSync(process.execPath, ['--input-type=module', '-e', probe], { cwd: root }).status === 0;
}

/** Compiles the addon. It returns nothing on success, and otherwise what the tools said. */
export function compileAddon() {
  // A checkout has its own node-gyp. An installed package borrows npm's.
  const candidates = [join(root, 'node_modules', 'node-gyp', 'bin', 'node-gyp.js'), process.env.npm_config_node_gyp];
  const nodeGyp = candidates.find((path) => path && existsSync(path));
  if (nodeGyp === undefined) return 'node-gyp was not found.';
  const args = [nodeGyp, 'configure', 'build', '--jobs=max', '--loglevel=error'];
  const env = { ...process.env };
  // Most installations of Node carry their headers, which saves a download.
  const prefix = dirname(dirname(process.execPath));
  if (existsSync(join(prefix, 'include', 'node', 'node_api.h'))) {
    args.push(`--nodedir=${prefix}`);
    // A Node that links libuv and OpenSSL as shared libraries has their headers beside its own, not among them.
    env.C_INCLUDE_PATH = [env.C_INCLUDE_PATH, join(prefix, 'include')].filter(Boolean).join(delimiter);
  }
  const { status, stderr, error } = spawnSync(process.execPath, args, { cwd: root, env, encoding: 'utf8' });
  return status === 0 ? undefined : (error?.message ?? stderr);
}

/** Onyx is of use without the addon, so its absence stops no install unless `ONYX_BACKEND=native` insists on it. */
export function reportNoAddon(reason) {
  if (process.env.ONYX_BACKEND === 'native') {
    console.error(`${reason}\nONYX_BACKEND is native, but the addon cannot be built.`);
    process.exit(1);
  }
  const outcome = isMusl
    ? 'will refuse to open a database: on musl, the addon locks its files'
    : 'will use its slower portable back end';
  console.error(`Onyx's addon was not built, so Onyx ${outcome}.`);
  console.error('Building it takes a C compiler, make and Python. Set ONYX_BACKEND=native to see what failed.');
}
