// Puts the two builds of h5wasm that Onyx loads into dist/, unchanged and with their licence. As a dependency it would
// also bring a bundle for web pages and its own tests: 6 MB that no command uses. package.json's "imports" names them.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './addon.js';

const files = [
  'LICENSE.txt',
  ...['node', 'esm'].flatMap((build) => [`dist/${build}/hdf5_hl.js`, `dist/${build}/hdf5_util.js`]),
];

export function copyH5wasm() {
  for (const file of files) {
    cpSync(join(root, 'node_modules', 'h5wasm', file), join(root, 'dist', 'h5wasm', file.replace('dist/', '')));
  }
}
