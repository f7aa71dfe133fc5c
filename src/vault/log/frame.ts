import { Breather } from '../../breather.js';
import { openChunk, TAG_BYTES } from '../../crypto/chunk.js';
import { deriveKey, SALT_BYTES, type Secret, sha256 } from '../../crypto/keys.js';
import type { Random } from '../../crypto/random.js';
import { roundUp } from '../../disk/block-requests.js';
import { slotCipher } from '../../kernels/slot-cipher.js';
import { sum } from '../../sum.js';
import type { LogHead } from '../manifest/manifest.js';

/** Frames fill whole pages, so a torn write cannot harm an earlier frame. */
export const FRAME_STEP = 4096;
const COPY_BYTES = 2 ** 21;
const AT = { commit: 0, frameBytes: 8, inserted: 12, previous: 16, end: 48 } as const;
const FRAME_HEADER_BYTES = SALT_BYTES + AT.end + TAG_BYTES;

/** What one log's frames are sealed under. The snapshot's salt keeps out the frames of any other log. */
export interface FrameSecret {
  secret: Secret;
  snapshotSalt: Buffer;
}

export interface FrameHeader {
  commit: number;
  frameBytes: number;
  inserted: number;
  /** The hash of the commit before. */
  previous: string;
  hash: string;
  key: Buffer;
}

export function frameBytesFor(bodyBytes: number): number {
  return roundUp(FRAME_HEADER_BYTES + bodyBytes + TAG_BYTES, FRAME_STEP);
}

/** The head of an empty log. The first frame chains to the snapshot through it. */
export function emptyHead({ salt, commit }: { salt: string; commit: number }): LogHead {
  return { commit, hash: sha256(Buffer.from(salt, 'hex')).toString('hex'), bytes: 0, frames: 0, inserted: 0 };
}

export function headAfter(head: LogHead, { commit, hash, frameBytes, inserted }: FrameHeader): LogHead {
  return { commit, hash, bytes: head.bytes + frameBytes, frames: head.frames + 1, inserted: head.inserted + inserted };
}

/** A frame can be hundreds of megabytes, so other work gets turns meanwhile. */
async function gather(parts: Uint8Array[], into: Uint8Array): Promise<void> {
  const breather = new Breather();
  let filled = 0;
  for (const part of parts) {
    for (let done = 0; done < part.length; done += COPY_BYTES) {
      if (done > 0) await breather.breathe();
      into.set(part.subarray(done, done + COPY_BYTES), filled + done);
    }
    filled += part.length;
  }
}

export async function sealFrame(
  { secret, snapshotSalt }: FrameSecret,
  random: Random,
  fields: Pick<FrameHeader, 'commit' | 'inserted' | 'previous'>,
  body: Uint8Array[],
): Promise<{ frame: Buffer; header: FrameHeader }> {
  const frameBytes = frameBytesFor(sum(body.map(({ length }) => length)));
  const salt = random.bytes(SALT_BYTES);
  const key = deriveKey(secret, 'frame', snapshotSalt, salt);
  const frame = Buffer.alloc(frameBytes);
  const [plain, paddedBody] = [frame.subarray(SALT_BYTES), frame.subarray(FRAME_HEADER_BYTES)];
  frame.set(salt);
  plain.writeBigUInt64LE(BigInt(fields.commit), AT.commit);
  plain.writeUInt32LE(frameBytes, AT.frameBytes);
  plain.writeUInt32LE(fields.inserted, AT.inserted);
  plain.write(fields.previous, AT.previous, 'hex');
  await gather(body, paddedBody);
  const cipher = slotCipher();
  cipher.sealSlots(key, 0, plain, 1, AT.end);
  cipher.sealSlots(key, 1, paddedBody, 1, paddedBody.length - TAG_BYTES);
  const hash = sha256(frame.subarray(0, FRAME_HEADER_BYTES)).toString('hex');
  return { frame, header: { ...fields, frameBytes, hash, key } };
}

/** A header authenticates by itself, so that recovery can find a good frame beyond a damaged one. */
export function openFrameHeader({ secret, snapshotSalt }: FrameSecret, page: Buffer): FrameHeader | undefined {
  const key = deriveKey(secret, 'frame', snapshotSalt, page.subarray(0, SALT_BYTES));
  const plain = openChunk(key, 0, page.subarray(SALT_BYTES, FRAME_HEADER_BYTES));
  if (!plain) return undefined;
  const frameBytes = plain.readUInt32LE(AT.frameBytes);
  const commit = Number(plain.readBigUInt64LE(AT.commit));
  if (frameBytes === 0 || frameBytes % FRAME_STEP !== 0 || !Number.isSafeInteger(commit)) return undefined;
  return {
    commit,
    frameBytes,
    inserted: plain.readUInt32LE(AT.inserted),
    previous: plain.toString('hex', AT.previous, AT.end),
    hash: sha256(page.subarray(0, FRAME_HEADER_BYTES)).toString('hex'),
    key,
  };
}

export function openFrameBody(header: FrameHeader, frame: Buffer): Buffer | undefined {
  return openChunk(header.key, 1, frame.subarray(FRAME_HEADER_BYTES));
}
