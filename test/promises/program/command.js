import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

const manifest = createRequire(import.meta.url).resolve('onyx-ann/package.json');

/** The script that the installed package calls `onyx`. */
export const command = join(dirname(manifest), JSON.parse(readFileSync(manifest, 'utf8')).bin.onyx);
