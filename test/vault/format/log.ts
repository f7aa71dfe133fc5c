// "The log" in docs/format.md: its chain of frames, and what each one's body says.
import { derive, hex, need, sha256, unseal } from './ciphers.js';

const PADDING = 0xffffffff;

/** The head of the empty log, and then each frame's body with the head after it. It stops at a torn write. */
export function* framesOf({ databaseId }, entry, file) {
  const [{ commit, salt }] = entry.snapshots;
  let head = { commit, hash: sha256(hex(salt)).toString('hex'), bytes: 0, frames: 0, inserted: 0 };
  yield { head };
  while (head.bytes < file.length) {
    const frame = file.subarray(head.bytes);
    const key = derive(
      hex(entry.key),
      Buffer.concat([hex(salt), frame.subarray(0, 32)]),
      'frame',
      databaseId,
      entry.id,
    );
    const header = unseal(key, 0, frame.subarray(32, 96));
    const body = header && unseal(key, 1, frame.subarray(96, header.readUInt32LE(8)));
    if (!body) return;
    const number = Number(header.readBigUInt64LE(0));
    need(header.toString('hex', 16, 48) === head.hash && number > head.commit, 'the chain of frames');
    need(header.readUInt32LE(8) % 4096 === 0, "a frame's length");
    head = {
      commit: number,
      hash: sha256(frame.subarray(0, 96)).toString('hex'),
      bytes: head.bytes + header.readUInt32LE(8),
      frames: head.frames + 1,
      inserted: head.inserted + header.readUInt32LE(12),
    };
    yield { head, body };
  }
}

/** The slots that a body deletes, its rows in order, and its note. Padding is left out. */
export function changesIn(body) {
  let position = 0;
  const take = (length) => {
    position += length;
    need(position <= body.length, "a body's counts");
    return body.subarray(position - length, position);
  };
  const words = (count) => Array.from({ length: count }, () => take(4).readUInt32LE());
  const rows = [];
  const takeGroup = (array) => {
    const [offset, width, count] = words(3);
    for (const block of words(count)) rows.push({ array, block, offset, bytes: take(width) });
  };

  const [deletedCount, bitmapBytes, groupCount] = words(3);
  const deleted = words(deletedCount).filter((slot) => slot !== PADDING);
  const bitmap = take(bitmapBytes);
  for (let slot = 0; slot < 8 * bitmapBytes; slot++) if ((bitmap[slot >> 3] >> (slot % 8)) & 1) deleted.push(slot);
  for (let group = 0; group < groupCount; group++) takeGroup(0);
  const [otherCount, noteBytes] = body.length - position < 8 ? [0, 0] : words(2);
  for (let group = 0; group < otherCount; group++) takeGroup(words(1)[0]);
  const note = take(noteBytes);
  need(!body.subarray(position).some(Boolean), 'zeros after the note');
  return { deleted, rows: rows.filter(({ block }) => block !== PADDING), note };
}
