import { createHash, hkdfSync, randomBytes } from 'node:crypto';

export const KEY_BYTES = 32;
export const SALT_BYTES = 32;

/** A master or collection key, and the place that it belongs to. */
export interface Secret {
  key: Uint8Array;
  databaseId: string;
  /** Empty for the master key. */
  collectionId: string;
}

export type Purpose = 'key-id' | 'manifest' | 'roster' | 'snapshot' | 'frame' | 'seal' | 'spool' | 'hash' | 'link';

/** A new master key: 32 random bytes. Whoever holds it reads the database, and without it nobody can. */
export function generateKey(): Uint8Array {
  return randomBytes(KEY_BYTES);
}

/** HKDF-SHA-256. A key that encrypts takes a fresh random salt, so no nonce depends on state the host can rewind. */
export function deriveKey(secret: Secret, purpose: Purpose, ...salts: Uint8Array[]): Buffer {
  const info = `onyx/1/${purpose}/${secret.databaseId}/${secret.collectionId}`;
  return Buffer.from(hkdfSync('sha256', secret.key, Buffer.concat(salts), info, KEY_BYTES));
}

export function sha256(bytes: Uint8Array | string): Buffer {
  return createHash('sha256').update(bytes).digest();
}
