// Where a writer's cache directory lies. A replica's is in replica/own-cache.ts.
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { Disk } from '../../disk/disk.js';
import { hasCode } from '../../errors.js';
import type { Site } from '../../vault/site.js';
import { CACHE_LOCK } from './cache-directory.js';

/** Not the temporary directory, which is often in memory, and where any user can take a name first. */
export function userCacheRoot(): string {
  const { XDG_CACHE_HOME: named = '' } = process.env;
  return join(isAbsolute(named) ? named : join(homedir(), '.cache'), 'onyx');
}

async function isInUse(disk: Disk, directory: string): Promise<boolean> {
  try {
    await (await disk.lock(join(directory, CACHE_LOCK))).release();
    return false;
  } catch (error) {
    // Any other trouble with the cache is reported when it is needed.
    return hasCode(error, 'LOCKED');
  }
}

/** A bucket's fenced writer may still be running on this machine. Its trees stay its own, and we take the next place. */
async function firstFree(disk: Disk, first: string): Promise<string> {
  for (let number = 1; ; number++) {
    const directory = number === 1 ? first : `${first}-${number}`;
    if (!(await isInUse(disk, directory))) return directory;
  }
}

export async function cachePlace({ storage, databaseId }: Site, disk: Disk, root: string | undefined): Promise<string> {
  if (!storage.local) return firstFree(disk, join(root ?? userCacheRoot(), databaseId));
  return root ? join(root, databaseId) : join(storage.local.directory, 'cache');
}
