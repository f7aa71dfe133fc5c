import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, fileAnchor, generateKey, type OpenOptions, open } from '../../dist/index.js';

/** A database with its key, in hexadecimal, and its anchor, where the command line looks for them. */
export interface Home {
  directory: string;
  key: string;
  keyPath: string;
  anchorPath: string;
}

export function makeHome(parent: string, name: string): Home {
  const [key, keyPath] = [Buffer.from(generateKey()).toString('hex'), join(parent, `${name}.key`)];
  mkdirSync(parent, { recursive: true });
  writeFileSync(keyPath, key);
  return { directory: join(parent, name), key, keyPath, anchorPath: `${keyPath}.anchor` };
}

export function openHome({ directory, key, anchorPath }: Home, options?: Partial<OpenOptions>): Promise<Database> {
  return open(directory, { key: Buffer.from(key, 'hex'), anchor: fileAnchor(anchorPath), ...options });
}
