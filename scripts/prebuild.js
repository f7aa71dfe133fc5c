// Copies the addon that was built here to where the package carries it and node-gyp-build looks for it.
import { copyFileSync, existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { builtAddon, isMusl, root } from './addon.js';

const directory = join(root, 'prebuilds', `${process.platform}-${process.arch}`);
rmSync(directory, { recursive: true, force: true });
if (existsSync(builtAddon)) {
  const libc = isMusl ? '.musl' : '.glibc';
  mkdirSync(directory, { recursive: true });
  copyFileSync(builtAddon, join(directory, `onyx.napi${process.platform === 'linux' ? libc : ''}.node`));
}
