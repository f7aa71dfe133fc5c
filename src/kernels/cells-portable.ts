// The TypeScript twins of the cell kernels. cells.ts says what each does.

import type { CellKernels } from './cells.js';
import { BLOCK_ROWS, HINT_HEAD_BYTES, HINT_WORDS, placeOf, ROTATION_ROUNDS } from './cells-layout.js';
import { LARGEST_FLOAT } from './vector-layout.js';
import { squaredDistance } from './vectors-portable.js';

/** The largest magnitude of an entry in a table. */
const ENTRY_LIMIT = 63;
/** Below this, a reciprocal would not fit a float. */
const LEAST_MAGNITUDE = 1e-34;

/** The lowest scores offered so far, in the caller's arrays. They are sorted only when twice too many have come. */
class Best {
  private entries: { item: number; score: number }[] = [];
  private bound = Infinity;
  private readonly keep: number;

  constructor(keep: number) {
    this.keep = keep;
  }

  offer(item: number, score: number): void {
    if (score <= this.bound && this.entries.push({ item, score }) >= 2 * this.keep) this.trim();
  }

  writeTo(items: Uint32Array, scores: Float64Array): number {
    this.trim();
    this.entries.forEach(({ item, score }, rank) => {
      items[rank] = item;
      scores[rank] = score;
    });
    return this.entries.length;
  }

  private trim(): void {
    this.entries.sort((left, right) => left.score - right.score || left.item - right.item);
    if (this.entries.length < this.keep) return;
    this.entries.length = this.keep;
    this.bound = this.entries[this.keep - 1].score;
  }
}

function product(point: Float32Array, others: Float32Array, start = 0): number {
  let sum = 0;
  for (let at = 0; at < point.length; at++) sum += point[at] * others[start + at];
  return sum;
}

/** Turns `a` and `b`, the `half` values from `start` on and those after them, into (a + b) and (a - b) times `scale`. */
function butterfly(values: Float32Array, start: number, half: number, scale: number): void {
  for (let at = start; at < start + half; at++) {
    const low = values[at];
    const high = values[at + half];
    values[at] = Math.fround(low + high) * scale;
    values[at + half] = Math.fround(low - high) * scale;
  }
}

function rotate(point: Float32Array, signs: Float32Array): void {
  const width = point.length;
  const size = 2 ** (31 - Math.clz32(width));
  const scale = Math.fround(1 / Math.sqrt(size));
  for (let round = 0; round < ROTATION_ROUNDS; round++) {
    const start = round % 2 === 1 ? width - size : 0;
    for (let at = 0; at < width; at++) point[at] *= signs[round * width + at];
    for (let at = start; at < start + size; at++) point[at] *= scale;
    for (let half = 1; half < size; half *= 2) {
      for (let low = start; low < start + size; low += 2 * half) butterfly(point, low, half, 1);
    }
    if (size < width) butterfly(point, 0, width / 2, Math.fround(Math.SQRT1_2));
  }
}

/** Writes the code of `values`. Returns their product with what it stands for. */
function writeCode(values: Float32Array, levels: Int8Array, code: Uint8Array): number {
  const halves = new Float64Array(HINT_WORDS);
  for (let at = 0; at < levels.length; at++) halves[at % HINT_WORDS] += (levels[at] * levels[at]) / 2;
  const stride = 2 * code.length;
  let agreement = 0;
  code.fill(0);
  for (let group = 0; group < stride; group++) {
    let best = -Infinity;
    let chosen = 0;
    for (let word = 0; word < HINT_WORDS; word++) {
      let score = -halves[word];
      for (let at = group, level = word; level < levels.length; at += stride, level += HINT_WORDS) {
        score += values[at] * levels[level];
      }
      if (score <= best) continue;
      best = score;
      chosen = word;
    }
    agreement += best + halves[chosen];
    code[group % code.length] |= group < code.length ? chosen : chosen << 4;
  }
  return agreement;
}

/** The greatest length among `parts` runs of `span` values, each of which lie `parts` apart. */
function longestPart(values: ArrayLike<number>, parts: number, span: number): number {
  let largest = 0;
  for (let part = 0; part < parts; part++) {
    let squares = 0;
    for (let at = part; at < parts * span; at += parts) squares += values[at] * values[at];
    largest = Math.max(largest, squares);
  }
  return Math.sqrt(largest);
}

/** The query as one cell sees it, and what it takes to score that cell's rows. */
class CellView {
  private readonly dot: number;
  private readonly query: Float32Array;
  private readonly levels: Int8Array;
  private readonly codeBytes: number;
  private readonly longestWord: number;
  private readonly rest: Float32Array;
  /** For each half byte of a code and each word, the rounded product of the word with its part of the query. */
  private readonly table: Int32Array;
  private base = 0;
  private along = 0;
  private step = 0;
  private lift = 0;

  constructor(dot: number, query: Float32Array, levels: Int8Array, codeBytes: number) {
    this.dot = dot;
    this.query = query;
    this.levels = levels;
    this.codeBytes = codeBytes;
    this.longestWord = longestPart(levels, HINT_WORDS, levels.length / HINT_WORDS);
    this.rest = new Float32Array(query.length);
    this.table = new Int32Array(2 * codeBytes * HINT_WORDS);
  }

  enter(centre: Float32Array, caution: number): void {
    const { dot, query, rest } = this;
    const length = dot ? Math.sqrt(product(centre, centre)) : 0;
    const shared = dot ? product(query, centre) : 0;
    this.along = length > LEAST_MAGNITUDE ? shared / length : 0;
    const share = dot ? this.along && this.along / length : 1;
    for (let at = 0; at < rest.length; at++) rest[at] = query[at] - centre[at] * share;
    const squares = product(rest, rest);
    const weight = dot ? 1 : 2;
    const largest = longestPart(rest, 2 * this.codeBytes, this.levels.length / HINT_WORDS) * this.longestWord;
    this.base = dot ? 0 - shared : squares;
    this.step = (weight * largest) / ENTRY_LIMIT;
    this.lift = weight * caution * Math.sqrt(squares);
    this.fillTable(largest > LEAST_MAGNITUDE ? ENTRY_LIMIT / largest : 0);
  }

  /** The block begins at `start`. */
  score(page: Uint8Array, numbers: DataView, start: number, row: number): number {
    const { table, codeBytes } = this;
    const highStart = codeBytes * HINT_WORDS;
    let at = start + placeOf(row, HINT_HEAD_BYTES);
    let sum = 0;
    for (let entry = 0; entry < highStart; at += BLOCK_ROWS, entry += HINT_WORDS) {
      sum += table[entry + (page[at] & 15)] + table[highStart + entry + (page[at] >> 4)];
    }
    const term = numbers.getFloat32(start + placeOf(row, 4), true);
    const known = this.base + term * (this.dot ? -this.along : term);
    return known - numbers.getFloat32(start + placeOf(row, 0), true) * (sum * this.step + this.lift);
  }

  private fillTable(scale: number): void {
    const { rest, levels, table } = this;
    const stride = 2 * this.codeBytes;
    for (let entry = 0; entry < table.length; entry++) {
      let sum = 0;
      for (let at = entry >> 4, level = entry & 15; level < levels.length; at += stride, level += HINT_WORDS) {
        sum += rest[at] * levels[level];
      }
      table[entry] = Math.floor(sum * scale + 0.5);
    }
  }
}

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export const portableCellKernels: CellKernels = {
  name: 'portable',
  rotate,

  nearestCentres(dot, point, centres, listed, count, keep, items, scores) {
    const best = new Best(keep);
    for (let index = 0; index < count; index++) {
      const start = listed[index] * point.length;
      best.offer(listed[index], dot ? 0 - product(point, centres, start) : squaredDistance(point, centres, start));
    }
    return best.writeTo(items, scores);
  },

  encodeHint(dot, point, centres, cell, levels, codeBytes, spread, into, offset) {
    const width = point.length;
    const centre = centres.subarray(cell * width, (cell + 1) * width);
    const residual = new Float32Array(width);
    for (let at = 0; at < width; at++) residual[at] = point[at] - centre[at];
    const squares = product(residual, residual);
    const length = Math.sqrt(squares);
    const centreLength = dot ? Math.sqrt(product(centre, centre)) : 0;
    const along = centreLength > LEAST_MAGNITUDE ? product(centre, residual) / centreLength : 0;
    const scale = length > LEAST_MAGNITUDE ? (spread * Math.sqrt(width)) / length : 0;
    for (let at = 0; at < width; at++) residual[at] *= scale;
    const start = offset + HINT_HEAD_BYTES;
    const agreement = writeCode(residual, levels, into.subarray(start, start + codeBytes));
    const numbers = viewOf(into);
    numbers.setFloat32(offset, agreement > 0 ? Math.min((squares * scale) / agreement, LARGEST_FLOAT) : 0, true);
    numbers.setFloat32(offset + 4, dot ? along : length, true);
  },

  scanHints(dot, query, centres, levels, codeBytes, caution, blockPages, slotPages, pageShift, visits, count, ...into) {
    const [held, keep, items, scores] = into;
    const best = new Best(keep);
    for (let rank = 0; rank < held; rank++) best.offer(items[rank], scores[rank]);
    const view = new CellView(dot, query, levels, codeBytes);
    const numbers = blockPages.map(viewOf);
    const blockBytes = BLOCK_ROWS * (HINT_HEAD_BYTES + codeBytes);
    for (let at = 0; at < 3 * count; at += 3) {
      const start = visits[at] * query.length;
      if (at === 0 || visits[at] !== visits[at - 3]) view.enter(centres.subarray(start, start + query.length), caution);
      const page = visits[at + 1] >>> pageShift;
      const block = visits[at + 1] % 2 ** pageShift;
      for (let row = 0; row < BLOCK_ROWS; row++) {
        if (((visits[at + 2] >>> row) & 1) === 0) continue;
        const score = view.score(blockPages[page], numbers[page], block * blockBytes, row);
        best.offer(slotPages[page][block * BLOCK_ROWS + row], score);
      }
    }
    return best.writeTo(items, scores);
  },

  countBits(words) {
    let count = 0;
    for (let at = 0; at < words.length; at++) {
      const pairs = words[at] - ((words[at] >>> 1) & 0x55555555);
      const fours = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
      count += Math.imul((fours + (fours >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    return count;
  },
};
