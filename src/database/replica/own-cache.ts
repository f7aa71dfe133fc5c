import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Disk } from '../../disk/disk.js';
import { makeDirectories } from '../../disk/transfer.js';
import { hasCode } from '../../errors.js';
import { bestEffort } from '../../promises.js';
import type { Site } from '../../vault/site.js';

const CLAIM = 'claim';

export interface OwnCache {
  directory: string;
  /** Empties it. A replica leaves no seal, so its trees are of no use to anyone. */
  release(): Promise<void>;
}

async function empty(disk: Disk, directory: string): Promise<void> {
  for (const name of await disk.list(directory)) {
    if (name !== CLAIM) await bestEffort(disk.remove(join(directory, name)));
  }
}

/** A directory that others may claim keeps its lock file: removing that would let two of them lock different files of one name. */
async function claim(disk: Disk, directory: string, { isShared }: { isShared: boolean }): Promise<OwnCache> {
  await makeDirectories(disk, directory);
  const lock = await disk.lock(join(directory, CLAIM));
  await bestEffort(empty(disk, directory));
  const release = async (): Promise<void> => {
    await bestEffort(empty(disk, directory));
    for (const path of isShared ? [] : [join(directory, CLAIM), directory]) await bestEffort(disk.remove(path));
    await bestEffort(lock.release());
  };
  return { directory, release };
}

/**
 * A directory for one replica's trees. Under `root` it is the first that no other replica holds, so one that a crash has
 * left is used again. The system's temporary directory is shared with other users, so there the name cannot be guessed.
 */
export async function claimOwnCache(disk: Disk, root: string | undefined, site: Site): Promise<OwnCache> {
  if (!root)
    return claim(disk, join(tmpdir(), `onyx-replica-${site.random.bytes(8).toString('hex')}`), { isShared: false });
  for (let number = 1; ; number++) {
    try {
      return await claim(disk, join(root, `${site.databaseId}-replica-${number}`), { isShared: true });
    } catch (error) {
      if (!hasCode(error, 'LOCKED')) throw error;
    }
  }
}
