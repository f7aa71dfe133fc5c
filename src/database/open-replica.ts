import type { Anchor } from '../vault/anchor.js';
import type { Custody } from '../vault/custody.js';
import { openVault } from '../vault/open-vault.js';
import { type FollowerOptions, ManifestFollower } from '../vault/replica/manifest-follower.js';
import { invalid } from './api/arguments.js';
import type { Database } from './api/handles.js';
import { type DatabaseOptions, OpenDatabase } from './database.js';
import { claimOwnCache } from './replica/own-cache.js';
import { POLL_MS, Replica } from './replica/replica.js';
import { notTheWriter, type StandbyParts } from './replica/standby.js';
import { userCacheRoot } from './serving/cache-place.js';

/** What tests and `openStandby` add. */
export interface ReplicaInternals {
  pollMs?: number;
  onStandby?: (parts: StandbyParts) => void;
}

export interface ReplicaOptions {
  vault: Omit<FollowerOptions, 'refusal'>;
  database: Omit<DatabaseOptions, 'vault' | 'unlock' | 'cacheDirectory'>;
  cacheRoot: string | undefined;
  /** For a time as the writer. */
  custodyWith: (anchor: Anchor) => Custody;
}

function readOnly(): ReturnType<typeof invalid> {
  return invalid('This database is open read-only. Make the call on its writer.');
}

export async function openReplica(options: ReplicaOptions, { pollMs, onStandby }: ReplicaInternals): Promise<Database> {
  const manifest = await ManifestFollower.open({ ...options.vault, refusal: onStandby ? notTheWriter : readOnly });
  const { vault } = manifest;
  const cacheRoot = options.cacheRoot ?? (vault.site.storage.local ? undefined : userCacheRoot());
  const cache = await claimOwnCache(options.database.disk, cacheRoot, vault.site);
  const replica = new Replica(manifest, pollMs ?? POLL_MS, options.database.resources.clock);
  onStandby?.({
    replica,
    openAsWriter: (key, anchor) =>
      openVault({ ...options.vault, key, custody: options.custodyWith(anchor), create: false }),
  });
  return new OpenDatabase({
    ...options.database,
    vault,
    replica,
    cacheDirectory: cache.directory,
    unlock: cache.release,
  });
}
