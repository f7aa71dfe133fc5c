// The one place that chooses a kind of store for a vault or a backup, and a place for its cache.

import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { Clock } from '../clock/clock.js';
import type { Disk } from '../disk/disk.js';
import type { IoEvent } from '../disk/traced-disk.js';
import { isBucket } from '../location.js';
import { LEAST_KEEP_SECONDS, type S3Options } from '../vault/bucket/options.js';
import { DirectoryStore } from '../vault/directory-store.js';
import type { VaultStore } from '../vault/store.js';
import { invalid, optionsOf, wholeNumber } from './api/arguments.js';

const S3_KEYS = ['endpoint', 'region', 'credentials', 'retrySeconds', 'keepSeconds'] as const;
/** Timers reach no further than 24 days. */
const MOST_SECONDS = 14 * 24 * 3600;

export interface StoreAccess {
  /** It reports to `onIo` already. */
  disk: Disk;
  s3?: S3Options;
  onIo?: (event: IoEvent) => void;
  clock?: Clock;
}

/** A checked copy. No message quotes an endpoint or credentials. */
export function s3OptionsOf(given: S3Options | undefined): S3Options | undefined {
  if (given === undefined) return undefined;
  const { endpoint, region, credentials, retrySeconds, keepSeconds } = optionsOf(given, S3_KEYS, 'the option s3');
  if (endpoint !== undefined && typeof endpoint !== 'string') throw invalid('s3.endpoint must be a URL, as a string.');
  if (credentials === null || !['undefined', 'object', 'function'].includes(typeof credentials)) {
    throw invalid('s3.credentials must be { accessKeyId, secretAccessKey }, or a function that gives them.');
  }
  if (retrySeconds !== undefined) wholeNumber(retrySeconds, 's3.retrySeconds', MOST_SECONDS, 0);
  if (keepSeconds !== undefined) wholeNumber(keepSeconds, 's3.keepSeconds', MOST_SECONDS, LEAST_KEEP_SECONDS);
  return { endpoint, region, credentials, retrySeconds, keepSeconds };
}

export async function storeAt(location: string, { disk, s3, onIo, clock }: StoreAccess): Promise<VaultStore> {
  if (!isBucket(location)) return new DirectoryStore(disk, resolve(location));
  const { BucketStore } = await import('../vault/bucket/bucket-store.js');
  return new BucketStore(location, s3, onIo, clock);
}

/** Not the temporary directory, which is often in memory, and where any user can take a name first. */
function userCacheRoot(): string {
  const { XDG_CACHE_HOME: named = '' } = process.env;
  return join(isAbsolute(named) ? named : join(homedir(), '.cache'), 'onyx');
}

export function cachePlace({ local }: VaultStore, cacheRoot: string | undefined): (databaseId: string) => string {
  if (local && !cacheRoot) return () => join(local.directory, 'cache');
  return (databaseId) => join(cacheRoot ?? userCacheRoot(), databaseId);
}
