import { type BlockStore, NO_BLOCK } from '../../oram/block-store.js';
import { ENTRIES, type RowGroup } from '../../vault/log/changes.js';
import type { PartialRecord } from '../api/types.js';
import { covers, holdsRecord } from '../schema/entries.js';
import type { Layout } from '../schema/layout.js';
import { bufferOf, PaddedBody, writeBody } from '../schema/record-body.js';
import { mapBlocks } from './read-blocks.js';
import type { Arrivals, BodyVisitor, Placement, RecordKeeper } from './record-keeper.js';
import { Tails } from './tails.js';

/** Each record lies in its own entry, padded to `maxRecordBytes`. Its block has its slot's number, so memory holds nothing. */
export class PaddedRecords implements RecordKeeper {
  readonly array = ENTRIES;

  constructor(private readonly layout: Layout) {}

  take(group: RowGroup, visit: BodyVisitor): void {
    const { record } = this.layout;
    if (!covers(group, record)) return;
    const rows = bufferOf(group.rows);
    group.slots.forEach((slot, row) => {
      if (!holdsRecord(this.layout, group, row)) return;
      visit(slot, new PaddedBody(rows, row * group.width + record.offset - group.offset, record.bytes));
    });
  }

  read(blocks: BlockStore, slots: Uint32Array): Promise<(PartialRecord | undefined)[]> {
    return mapBlocks(blocks, slots, (index, bytes, start) =>
      slots[index] === NO_BLOCK ? undefined : new PaddedBody(bytes, start, blocks.blockBytes).decode(),
    );
  }

  async place({ slots, bodies }: Arrivals): Promise<Placement> {
    const { bytes } = this.layout.record;
    const cells = Buffer.alloc(slots.length * bytes);
    slots.forEach((slot, index) => {
      const body = bodies[index];
      if (body && slot !== NO_BLOCK) writeBody(body, cells, index * bytes);
    });
    return { cells, usedPages: 0, tails: new Tails(), longestTail: 0, otherRows: async () => [] };
  }

  checkComplete(): void {}

  rewind(): void {}

  remove(): void {}

  state(): ArrayBufferView[] {
    return [];
  }
}
