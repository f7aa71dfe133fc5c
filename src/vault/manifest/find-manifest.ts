import type { Secret } from '../../crypto/keys.js';
import { readFully } from '../../disk/transfer.js';
import { OnyxError } from '../../errors.js';
import { bestEffort, unlessMissing } from '../../promises.js';
import type { StoredFile, VaultStorage } from '../storage.js';
import { FORMAT_VERSION, type Manifest, newerVersion } from './manifest.js';
import {
  keyIdOf,
  MANIFEST_HEADER_BYTES,
  type ManifestHeader,
  openManifest,
  parseManifestHeader,
} from './manifest-file.js';

export interface StoredManifest {
  manifest: Manifest;
  master: Secret;
  file: Buffer;
}

interface Copy {
  name: string;
  header?: ManifestHeader;
  stored?: StoredManifest;
}

export interface FoundManifest extends StoredManifest {
  /** The copy that was chosen, and the other one if it differs. */
  source: string;
  stale: string | undefined;
}

async function readCopy(file: StoredFile, name: string, key: Uint8Array): Promise<Copy> {
  const start = Buffer.alloc(MANIFEST_HEADER_BYTES);
  const header = (await readFully(file, start, 0)) ? parseManifestHeader(start) : undefined;
  if (!header?.intact || header.version > FORMAT_VERSION || header.fileBytes > (await file.size())) {
    return { name, header };
  }
  const whole = Buffer.alloc(header.fileBytes);
  const master = { key, databaseId: header.databaseId, collectionId: '' };
  const manifest = (await readFully(file, whole, 0)) ? openManifest(whole, master) : undefined;
  return { name, header, stored: manifest && { manifest, master, file: whole } };
}

function refuseNewerVersion(copies: Copy[], expected: number): void {
  const newer = copies.flatMap(({ header }) => (header && header.version > FORMAT_VERSION ? [header] : []));
  // A later format may move the checksum, so it also counts that all copies agree.
  const agreed = newer.length === expected && newer.every(({ version }) => version === newer[0].version);
  if (agreed || newer.some(({ intact }) => intact)) throw newerVersion(`has format ${newer[0].version}`);
}

function whyUnreadable(copies: Copy[], key: Uint8Array, location: string): OnyxError {
  for (const { header } of copies) {
    if (!header?.intact) continue;
    const given = keyIdOf({ key, databaseId: header.databaseId, collectionId: '' });
    if (given === header.keyId) continue;
    const message = `${location} wants the key with id ${header.keyId}, but this key's id is ${given}. Use that key.`;
    return new OnyxError('WRONG_KEY', message);
  }
  return new OnyxError('CORRUPT', `Neither copy of the manifest in ${location} is whole. Restore a backup.`);
}

/** The newest copy that the key opens, or undefined if there is no copy at all. It writes nothing. */
export async function findManifest(storage: VaultStorage, key: Uint8Array): Promise<FoundManifest | undefined> {
  const names = await storage.manifestCopies();
  const copies: Copy[] = [];
  for (const name of names) {
    const file = await unlessMissing(storage.open(name));
    if (file) copies.push(await readCopy(file, name, key).finally(() => bestEffort(file.close())));
  }
  if (copies.length === 0) return undefined;
  refuseNewerVersion(copies, names.length);
  const readable = copies.flatMap(({ name, stored }) => (stored ? [{ ...stored, source: name }] : []));
  if (readable.length === 0) throw whyUnreadable(copies, key, storage.location);
  if (readable.some(({ master }) => master.databaseId !== readable[0].master.databaseId)) {
    throw new OnyxError(
      'CORRUPT',
      `The manifest's copies in ${storage.location} are of two databases. Remove the stray one.`,
    );
  }
  const [newest, other] = readable.sort((left, right) => right.manifest.commit - left.manifest.commit);
  const stale = other?.file.equals(newest.file) ? undefined : names.find((name) => name !== newest.source);
  return { ...newest, stale };
}
