// Puts Orama's stemmers into dist/, unchanged and with their licence. As a dependency they would also bring a second build
// and source maps: 4 MB that nothing loads. package.json's "imports" names them.
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './addon.js';

const from = join(root, 'node_modules', '@orama', 'stemmers');
const to = join(root, 'dist', 'stemmers');

/** It runs after the compiler, whose output lists the languages. */
export async function copyStemmers() {
  const { LANGUAGES } = await import('../dist/search/text/languages.js');
  const { exports } = JSON.parse(readFileSync(join(from, 'package.json'), 'utf8'));
  cpSync(join(from, 'LICENSE.md'), join(to, 'LICENSE.md'));
  for (const language of LANGUAGES.filter((name) => name !== 'english' && name !== 'none')) {
    cpSync(join(from, exports[`./${language}`].import), join(to, `${language}.js`));
  }
}
