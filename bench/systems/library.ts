import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type * as Onyx from '../../dist/index.js';
import type { Place } from './system.js';

export type Library = typeof Onyx;
export type OnyxName = 'onyx' | 'release-1.0';

/** This checkout of Onyx, or that of release 1.0. */
export function libraryOf(name: OnyxName, { release = '' }: Place): Promise<Library> {
  if (name === 'onyx') return import('../../dist/index.js');
  const entry = join(release, 'dist', 'index.js');
  if (!release || !existsSync(entry)) throw new Error('Give a built checkout of release 1.0 with --release DIR.');
  return import(pathToFileURL(entry).href);
}
