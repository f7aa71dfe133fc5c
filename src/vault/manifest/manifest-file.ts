import { openChunk, sealChunk, TAG_BYTES } from '../../crypto/chunk.js';
import { deriveKey, SALT_BYTES, type Secret, sha256 } from '../../crypto/keys.js';
import type { Random } from '../../crypto/random.js';
import { roundUp } from '../../disk/block-requests.js';
import { decodeManifest, encodeManifest, type Manifest } from './manifest.js';

const MAGIC = Buffer.from('ONYXVALT');
const AT = { version: 8, fileBytes: 12, databaseId: 16, keyId: 32, salt: 40, checksum: 72 } as const;
export const MANIFEST_HEADER_BYTES = 80;
const SIZE_STEP = 4096;

/** The part of a manifest file that is read without a key. */
export interface ManifestHeader {
  /** Whether the checksum holds. It tells damage from a wrong key or a later format, and authenticates nothing. */
  intact: boolean;
  version: number;
  fileBytes: number;
  databaseId: string;
  keyId: string;
}

/** A short public name for a master key. It differs between databases, so it does not link them. */
export function keyIdOf(master: Secret): string {
  return deriveKey(master, 'key-id').toString('hex', 0, AT.salt - AT.keyId);
}

function checksumOf(header: Buffer): Buffer {
  return sha256(header.subarray(0, AT.checksum)).subarray(0, MANIFEST_HEADER_BYTES - AT.checksum);
}

function keyOf(master: Secret, header: Buffer): Buffer {
  return deriveKey(master, 'manifest', header.subarray(AT.salt, AT.checksum));
}

/** The hash by which the anchor knows this manifest. The salt makes it unique. */
export function manifestHash(file: Buffer): string {
  return sha256(file.subarray(0, MANIFEST_HEADER_BYTES)).toString('hex');
}

export function sealManifest(manifest: Manifest, master: Secret, random: Random): Buffer {
  const json = encodeManifest(manifest);
  const fileBytes = roundUp(MANIFEST_HEADER_BYTES + Buffer.byteLength(json) + TAG_BYTES, SIZE_STEP);
  const header = Buffer.alloc(MANIFEST_HEADER_BYTES);
  MAGIC.copy(header);
  header.writeUInt32LE(manifest.version, AT.version);
  header.writeUInt32LE(fileBytes, AT.fileBytes);
  header.write(master.databaseId, AT.databaseId, 'hex');
  header.write(keyIdOf(master), AT.keyId, 'hex');
  random.bytes(SALT_BYTES).copy(header, AT.salt);
  checksumOf(header).copy(header, AT.checksum);
  const body = Buffer.alloc(fileBytes - MANIFEST_HEADER_BYTES - TAG_BYTES, ' ');
  body.write(json);
  return Buffer.concat([header, sealChunk(keyOf(master, header), 0, body, header)]);
}

export function parseManifestHeader(header: Buffer): ManifestHeader | undefined {
  if (header.length < MANIFEST_HEADER_BYTES || !header.subarray(0, MAGIC.length).equals(MAGIC)) return undefined;
  return {
    intact: checksumOf(header).equals(header.subarray(AT.checksum, MANIFEST_HEADER_BYTES)),
    version: header.readUInt32LE(AT.version),
    fileBytes: header.readUInt32LE(AT.fileBytes),
    databaseId: header.toString('hex', AT.databaseId, AT.keyId),
    keyId: header.toString('hex', AT.keyId, AT.salt),
  };
}

/** The manifest in a whole file, or undefined if it is not authentic. */
export function openManifest(file: Buffer, master: Secret): Manifest | undefined {
  const header = file.subarray(0, MANIFEST_HEADER_BYTES);
  const body = openChunk(keyOf(master, header), 0, file.subarray(MANIFEST_HEADER_BYTES), header);
  return body && decodeManifest(body.toString(), header.readUInt32LE(AT.version));
}
