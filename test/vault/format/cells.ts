// "The hints of the cells" in docs/format.md, as far as it takes to say what each hint must be.
import { readFileSync } from 'node:fs';
import { need } from './ciphers.js';

const page = readFileSync(new URL('../../../docs/format.md', import.meta.url), 'utf8');
const rows = page.match(/^( +-?\d+){18}$/gm).map((line) => line.trim().split(/ +/).map(Number));

/** The table of the page itself: by span less 1, then by `l`, then by word. */
export const WORDS = [1, 2, 3, 4, 5, 6, 7, 8].map((span) =>
  rows.filter(([itsSpan]) => itsSpan === span).map((row) => row.slice(2)),
);

export const dot = (left, right) => left.reduce((sum, value, axis) => sum + value * right[axis], 0);
const minus = (left, right) => left.map((value, axis) => value - right[axis]);
const upToEight = (count) => 8 * Math.ceil(count / 8);

export function sizesOf(dimensions, hintBytes) {
  const span = Math.min(8, Math.ceil((0.97 * upToEight(dimensions)) / (2 * hintBytes)));
  return { span, width: upToEight(Math.max(dimensions, 2 * span * hintBytes)) };
}

function butterfly(values, start, half) {
  for (let at = start; at < start + half; at++) {
    const [low, high] = [values[at], values[at + half]];
    [values[at], values[at + half]] = [(low + high) * Math.SQRT1_2, (low - high) * Math.SQRT1_2];
  }
}

function rotate(point, signs) {
  const size = 2 ** Math.floor(Math.log2(point.length));
  for (const [round, row] of signs.entries()) {
    const start = round % 2 ? point.length - size : 0;
    for (const [axis, sign] of row.entries()) point[axis] *= sign;
    for (let half = 1; half < size; half *= 2) {
      for (let low = start; low < start + size; low += 2 * half) butterfly(point, low, half);
    }
    if (size < point.length) butterfly(point, 0, point.length / 2);
  }
}

function roundedTo16Bits(value) {
  const float = Float32Array.of(value);
  const bits = new Uint32Array(float.buffer);
  bits[0] = (bits[0] + 0x8000) & 0xffff0000;
  return float[0];
}

export class CellsModel {
  /** It takes a collection as `readVault` gives it, and applies the lessons of its log. */
  constructor({ settings, entry, quantizers, inserts }) {
    const { groups, cells, hintBytes } = entry.description.index;
    const { span, width } = sizesOf(settings.dimensions, hintBytes);
    const floatsAt = (at) => Array.from({ length: width }, (_, axis) => quantizers.readFloatLE(at + 4 * axis));
    const rowsFrom = (first, count) =>
      Array.from({ length: count }, (_, row) => floatsAt(4 + 4 * width * (first + row)));
    const talliesAt = 4 + 4 * width * (4 + groups + cells) + 8 * cells;
    need(quantizers.length === talliesAt + cells * (16 + 2 * width), 'the size of the model');
    Object.assign(this, { settings, span, width, scale: quantizers.readFloatLE(0) });
    this.signs = rowsFrom(0, 4);
    this.centres = rowsFrom(4 + groups, cells);
    this.tallies = this.centres.map((centre, cell) => {
      const at = talliesAt + cell * (16 + 2 * width);
      const sumAt = (axis) => Buffer.of(0, 0, quantizers[at + 16 + 2 * axis], quantizers[at + 17 + 2 * axis]);
      return { count: quantizers.readUInt32LE(at), sums: centre.map((_, axis) => sumAt(axis).readFloatLE()) };
    });
    for (const insert of inserts) this.learn(insert);
  }

  pointOf(vector) {
    const [isCosine, length] = [this.settings.metric === 'cosine', Math.sqrt(dot(vector, vector))];
    const factor = isCosine ? 1 / (length || 1) : this.scale;
    const point = Array.from({ length: this.width }, (_, axis) => factor * (vector[axis] ?? 0));
    const standsIn = isCosine && length === 0;
    if (standsIn && this.width > vector.length) point[vector.length] = 1;
    rotate(point, this.signs);
    if (standsIn && this.width === vector.length) point[0] = 1;
    return point;
  }

  /** The factor and the term that an entry's vector, cell and code call for, and how nearly the code points its way. */
  hintOf({ vector, column }) {
    const centre = this.centres[column('cell').readUInt32LE()];
    const residual = minus(this.pointOf(vector), centre);
    const code = this.decoded(column('hint').subarray(8));
    const [squares, product] = [dot(residual, residual), dot(residual, code)];
    const along = dot(residual, centre) / (Math.sqrt(dot(centre, centre)) || 1);
    return {
      factor: product > 0 ? squares / product : 0,
      term: this.settings.metric === 'dot' ? along : Math.sqrt(squares),
      cosine: product / Math.sqrt(squares * dot(code, code)),
      length: Math.sqrt(squares),
    };
  }

  decoded(code) {
    const values = Array(this.width).fill(0);
    for (const [l, words] of WORDS[this.span - 1].entries()) {
      for (const [b, byte] of code.entries()) {
        values[2 * l * code.length + b] = words[byte & 15];
        values[2 * l * code.length + code.length + b] = words[byte >> 4];
      }
    }
    return values;
  }

  learn({ vector, column }) {
    const [cell, lesson] = [column('cell').readUInt32LE(), column('lesson').readUInt32LE()];
    const [kind, parent, point] = [lesson % 8, Math.floor(lesson / 8), this.pointOf(vector)];
    const [centre, tally] = [this.centres[parent], this.tallies[parent]];
    const empty = () => ({ count: 0, sums: Array(this.width).fill(0) });
    if (kind >= 1 && kind <= 3) {
      tally.count++;
      tally.sums = tally.sums.map((sum, axis) => roundedTo16Bits(sum + point[axis] - centre[axis]));
    }
    if (kind === 3) this.centres[cell] = centre.map((value, axis) => value + tally.sums[axis] / tally.count);
    if (kind === 4) this.centres[cell] = point;
    if (kind === 2 || kind === 3) this.tallies[parent] = empty();
    if (kind === 3 || kind === 4) this.tallies[cell] = empty();
  }
}
