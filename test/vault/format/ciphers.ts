// "Keys and chunks" in docs/format.md.
import { createDecipheriv, createHash, hkdfSync } from 'node:crypto';

const SEALED_CHUNK = 262_144;

export const hex = (text) => Buffer.from(text, 'hex');
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest();

export function need(holds, what) {
  if (!holds) throw new Error(`The vault departs from docs/format.md: ${what}`);
}

export function derive(key, salt, purpose, databaseId, collectionId = '') {
  return Buffer.from(hkdfSync('sha256', key, salt, `onyx/1/${purpose}/${databaseId}/${collectionId}`, 32));
}

/** The plain bytes of a chunk, or undefined if it does not authenticate. */
export function unseal(key, number, sealed, additional = Buffer.alloc(0)) {
  const nonce = Buffer.alloc(12);
  nonce.writeBigUInt64LE(BigInt(number));
  try {
    const decipher = createDecipheriv('aes-256-gcm', key, nonce, { authTagLength: 16 });
    decipher.setAAD(additional).setAuthTag(sealed.subarray(-16));
    return Buffer.concat([decipher.update(sealed.subarray(0, -16)), decipher.final()]);
  } catch {
    return undefined;
  }
}

/** The same for each chunk of a stream. */
export function chunksOf(key, file) {
  return Array.from({ length: Math.ceil(file.length / SEALED_CHUNK) }, (_, number) =>
    unseal(key, number, file.subarray(number * SEALED_CHUNK, (number + 1) * SEALED_CHUNK)),
  );
}
