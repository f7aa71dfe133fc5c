import { expect, test } from 'vitest';
import { PaddedRecords } from '../../src/database/records/padded.js';
import { RECORD_HEADER_BYTES, writeBody } from '../../src/database/schema/record-body.js';
import { limits, plan } from '../../src/index.js';

test('records that would not fit one array are served from trees, however few they are', () => {
  const settings = { dimensions: 8, maxRecordBytes: limits.maxRecordBytes };
  expect(plan({ ...settings, count: 2048 }).mode).toBe('small');
  expect(plan({ ...settings, count: 2049 }).mode).toBe('graph');
});

test('a read of more blocks than fit one array returns each record, and holds few blocks at a time', async () => {
  const blockBytes = RECORD_HEADER_BYTES + limits.maxRecordBytes;
  let mostBytes = 0;
  const read = async (slots, into) => {
    mostBytes = Math.max(mostBytes, into.length);
    slots.forEach((slot, index) => {
      writeBody({ id: String(slot), text: undefined, metadataJson: undefined }, into, index * blockBytes);
    });
  };
  const slots = Uint32Array.from({ length: 5000 }, (_, slot) => slot);
  const bodies = await new PaddedRecords(undefined).read({ blockBytes, read, write: read }, slots);
  expect(bodies).toEqual(Array.from(slots, (slot) => ({ id: String(slot) })));
  expect(mostBytes).toBeLessThan(32 * blockBytes);
});
