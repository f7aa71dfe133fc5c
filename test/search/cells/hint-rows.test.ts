import { expect, it } from 'vitest';
import { BLOCK_ROWS, placeOf } from '../../../src/kernels/cells-layout.js';
import { HintRows } from '../../../src/search/cells/hint-rows.js';
import { shapeOf } from '../../../src/search/cells/shape.js';
import { seededRandom } from '../../../src/search/training/seeded-random.js';

/** Every slot's cell and hint, as a scan would meet them. */
function contentsOf(rows, rowBytes) {
  const found = new Map();
  for (const [cell, size] of rows.sizes.entries()) {
    for (let left = size, block = rows.newestBlock[cell]; left > 0; block = rows.olderBlock[block]) {
      const [page, before] = [rows.pageOf(block), rows.rowsBefore(block)];
      for (let row = (left - 1) % BLOCK_ROWS; row >= 0; row--, left--) {
        const hint = Array.from(
          { length: rowBytes },
          (_, at) => rows.blockPages[page][before * rowBytes + placeOf(row, at)],
        );
        found.set(rows.slotPages[page][before + row], `${cell} ${hint}`);
      }
    }
  }
  return found;
}

it('holds exactly what was put, across many pages, under any churn and when arranged', async () => {
  const random = seededRandom(9);
  const below = (limit) => Math.floor(random() * limit);
  const settings = { dimensions: 6, metric: 'l2', vectorType: 'float32' };
  const shape = shapeOf(settings, 400, { records: 400, groups: 1, cells: 7, spares: 1, hintBytes: 3 });
  const rows = new HintRows(shape, 800);
  const expected = new Map();
  expect(rows.blockPages.length).toBeGreaterThan(5);
  for (let round = 0; round < 18; round++) {
    const [cells, removing] = [1 + below(7), round % 3 === 0 ? 0 : random()];
    for (let step = 0; step < 1500; step++) {
      const [slot, cell] = [below(400), below(cells)];
      const hint = Uint8Array.from({ length: shape.rowBytes }, () => below(256));
      if (random() < removing) {
        rows.remove(slot);
        expected.delete(slot);
      } else {
        rows.put(slot, cell, hint, 0);
        expected.set(slot, `${cell} ${hint}`);
      }
    }
    if (round % 4 === 1) await rows.arrange();
    expect([...contentsOf(rows, shape.rowBytes)].sort()).toEqual([...expected].sort());
    expect(rows.count).toBe(expected.size);
  }
});
