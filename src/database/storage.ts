// The one place that chooses a kind of storage for a vault or a backup.

import { resolve } from 'node:path';
import type { Clock } from '../clock/clock.js';
import type { Disk } from '../disk/disk.js';
import type { IoEvent } from '../disk/traced-disk.js';
import { isBucket } from '../location.js';
import { LEAST_KEEP_SECONDS, type S3Options } from '../vault/bucket/options.js';
import { DirectoryStorage } from '../vault/directory-storage.js';
import type { VaultStorage } from '../vault/storage.js';
import { invalid, optionsOf, wholeNumber } from './api/arguments.js';

const S3_KEYS = ['endpoint', 'region', 'credentials', 'retrySeconds', 'keepSeconds'] as const;
/** Timers reach no further than 24 days. */
const MOST_SECONDS = 14 * 24 * 3600;

export interface StorageAccess {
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

export async function storageAt(location: string, { disk, s3, onIo, clock }: StorageAccess): Promise<VaultStorage> {
  if (!isBucket(location)) return new DirectoryStorage(disk, resolve(location));
  const { BucketStorage } = await import('../vault/bucket/bucket-storage.js');
  return new BucketStorage(location, s3, onIo, clock);
}
