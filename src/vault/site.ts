import { deriveKey, type Secret } from '../crypto/keys.js';
import type { Random } from '../crypto/random.js';
import { hasCode, OnyxError } from '../errors.js';
import { bestEffort } from '../promises.js';
import type { FrameSecret } from './log/frame.js';
import type { ManifestEntry } from './manifest/manifest.js';
import type { StoredFile, VaultStorage } from './storage.js';

/** What it takes to read and write one database's snapshots and logs. */
export interface Site {
  storage: VaultStorage;
  databaseId: string;
  random: Random;
}

export interface OpenFile {
  file: StoredFile;
  path: string;
}

export function secretOf({ databaseId }: Site, entry: Pick<ManifestEntry, 'id' | 'key'>): Secret {
  return { key: Buffer.from(entry.key, 'hex'), databaseId, collectionId: entry.id };
}

/** It opens no file, so it can outlive the collection key that it came from. */
export function hashKeyOf(site: Site, entry: Pick<ManifestEntry, 'id' | 'key' | 'hashKey'>): Buffer {
  return entry.hashKey ? Buffer.from(entry.hashKey, 'hex') : deriveKey(secretOf(site, entry), 'hash');
}

export function frameSecretOf(site: Site, entry: ManifestEntry): FrameSecret {
  return { secret: secretOf(site, entry), snapshotSalt: Buffer.from(entry.snapshots[0].salt, 'hex') };
}

/** Awaits work on a file that the manifest lists, whose absence is therefore damage. */
export async function onListedFile<Result>({ storage }: Site, name: string, work: Promise<Result>): Promise<Result> {
  try {
    return await work;
  } catch (error) {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
    throw new OnyxError(
      'CORRUPT',
      `${storage.pathOf(name)} is missing, though the manifest lists it. Restore a backup.`,
    );
  }
}

export async function openListedFile(site: Site, name: string): Promise<OpenFile> {
  return { file: await onListedFile(site, name, site.storage.open(name)), path: site.storage.pathOf(name) };
}

export async function withListedFile<Result>(
  site: Site,
  name: string,
  use: (open: OpenFile) => Promise<Result>,
): Promise<Result> {
  const open = await openListedFile(site, name);
  try {
    return await use(open);
  } finally {
    await bestEffort(open.file.close());
  }
}
