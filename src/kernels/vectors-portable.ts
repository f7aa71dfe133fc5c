// The twins of native/vector-loops.h. `VectorKernels` says what each does.
import { bitsOfFloat, floatOfBits, LARGEST_FLOAT, packedRowWords, partStart } from './vector-layout.js';
import type { VectorKernels } from './vectors.js';

const CODEWORDS = 256;
const HINT_HEADER_BYTES = 8;

function check(holds: boolean): void {
  if (!holds) throw new RangeError('a vector kernel was given sizes that do not fit its arrays');
}

function allBelow(values: Uint32Array, count: number, limit: number): boolean {
  for (let index = 0; index < count; index++) if (!(values[index] < limit)) return false;
  return true;
}

function dot(left: Float32Array, leftAt: number, right: Float32Array, rightAt: number, width: number): number {
  let sum = 0;
  for (let index = 0; index < width; index++) sum += left[leftAt + index] * right[rightAt + index];
  return sum;
}

export function squaredDistance(query: Float32Array, vectors: Float32Array, at: number): number {
  let sum = 0;
  for (let index = 0; index < query.length; index++) {
    const difference = query[index] - vectors[at + index];
    sum += difference * difference;
  }
  return sum;
}

function euclidean(query: Float32Array, vectors: Float32Array, at: number): number {
  return Math.sqrt(squaredDistance(query, vectors, at));
}

function dotOfRows(rows: Int32Array, left: number, right: number, words: number): number {
  let sum = 0;
  for (let word = 2; word < words; word++) {
    const a = rows[left + word];
    const b = rows[right + word];
    const low = ((a << 24) >> 24) * ((b << 24) >> 24) + ((a << 16) >> 24) * ((b << 16) >> 24);
    sum = (sum + low + ((a << 8) >> 24) * ((b << 8) >> 24) + (a >> 24) * (b >> 24)) | 0;
  }
  return sum;
}

function packRow(vector: Float32Array, invert: number, row: Int32Array): void {
  const integers = new Int8Array(row.buffer, row.byteOffset + 8, row.byteLength - 8).fill(0);
  let largest = 0;
  for (const value of vector) largest = Math.max(largest, Math.abs(value));
  const factor = largest > 0 ? 127 / largest : 0;
  let squares = 0;
  for (let index = 0; index < vector.length; index++) {
    integers[index] = Math.trunc(vector[index] * factor + 128.5) - 128;
    squares += integers[index] * integers[index];
  }
  if (invert && squares === 0) {
    // The inverse of zero is as far away as can be.
    integers[0] = 1;
    squares = 1;
  }
  const step = largest / 127;
  row[0] = bitsOfFloat(invert ? Math.min(LARGEST_FLOAT, 1 / (step * squares)) : step);
  row[1] = squares;
}

export const portableVectorKernels: VectorKernels = {
  name: 'portable',

  exactDistances(kind, query, vectors, count, into): void {
    const width = query.length;
    check(kind <= 2 && count * width <= vectors.length && count <= into.length);
    const querySquares = dot(query, 0, query, 0, width);
    for (let index = 0, at = 0; index < count; index++, at += width) {
      if (kind === 0) into[index] = euclidean(query, vectors, at);
      else if (kind === 1) into[index] = 0 - dot(query, 0, vectors, at, width);
      else {
        const lengths = Math.sqrt(querySquares * dot(vectors, at, vectors, at, width));
        into[index] = lengths > 0 ? Math.max(0, Math.min(2, 1 - dot(query, 0, vectors, at, width) / lengths)) : 1;
      }
    }
  },

  scoreVectors(isDot, query, vectors, count, into): void {
    const width = query.length;
    check(count * width <= vectors.length && count <= into.length);
    for (let index = 0, at = 0; index < count; index++, at += width) {
      into[index] = isDot ? 0 - dot(query, 0, vectors, at, width) : euclidean(query, vectors, at) ** 2;
    }
  },

  placeVectors(vectors, count, normalise, origin, scale, limit, into): void {
    const width = origin.length;
    check(count * width <= vectors.length && count * width <= into.length);
    for (let at = 0; at < count * width; at += width) {
      const squares = normalise ? dot(vectors, at, vectors, at, width) : 0;
      const factor = squares > 0 ? 1 / Math.sqrt(squares) : 1;
      for (let index = 0; index < width; index++) {
        into[at + index] = Math.max(-limit, Math.min(limit, (vectors[at + index] * factor - origin[index]) * scale));
      }
    }
  },

  nearestCentroids(points, count, stride, width, centroids, into): void {
    check(width > 0 && centroids.length >= width && count <= into.length);
    check(count === 0 || (count - 1) * stride + width <= points.length);
    const halves = new Float64Array(Math.floor(centroids.length / width));
    for (let index = 0; index < halves.length; index++) {
      halves[index] = dot(centroids, index * width, centroids, index * width, width) / 2;
    }
    for (let point = 0; point < count; point++) {
      let best = Infinity;
      into[point] = 0;
      for (let index = 0; index < halves.length; index++) {
        const score = halves[index] - dot(points, point * stride, centroids, index * width, width);
        if (score >= best) continue;
        best = score;
        into[point] = index;
      }
    }
  },

  fillTable(query, codebook, parts, factor, into): void {
    check(parts > 0 && parts <= query.length);
    check(codebook.length === CODEWORDS * query.length && CODEWORDS * parts <= into.length);
    for (let part = 0; part < parts; part++) {
      const start = partStart(part, parts, query.length);
      const width = partStart(part + 1, parts, query.length) - start;
      for (let word = 0; word < CODEWORDS; word++) {
        into[part * CODEWORDS + word] = factor * dot(query, start, codebook, CODEWORDS * start + word * width, width);
      }
    }
  },

  scoreHints(hints, table, cellScores, slots, count, into): void {
    const parts = Math.floor(table.length / CODEWORDS);
    const rowBytes = HINT_HEADER_BYTES + parts;
    check(count <= into.length && allBelow(slots, count, Math.floor(hints.length / rowBytes)));
    for (let index = 0; index < count; index++) {
      const at = slots[index] * rowBytes;
      const cell = hints[at] | (hints[at + 1] << 8);
      const length = floatOfBits((hints[at + 2] << 16) | (hints[at + 3] << 24));
      const bias = floatOfBits(hints[at + 4] | (hints[at + 5] << 8) | (hints[at + 6] << 16) | (hints[at + 7] << 24));
      let sum = 0;
      for (let part = 0; part < parts; part++) sum += table[part * CODEWORDS + hints[at + HINT_HEADER_BYTES + part]];
      into[index] = cell > 0 && cell <= cellScores.length ? cellScores[cell - 1] + bias + length * sum : Infinity;
    }
  },

  sieveHints(hints, table, _cellScores, slots, count): number {
    check(
      allBelow(slots, count, Math.floor(hints.length / (HINT_HEADER_BYTES + Math.floor(table.length / CODEWORDS)))),
    );
    return count;
  },

  appendAllowed(slots, first, count, allowed, into, at): number {
    check(at + count <= into.length && allBelow(slots.subarray(first), count, 32 * allowed.length));
    let end = at;
    for (let index = first; index < first + count; index++) {
      const slot = slots[index];
      if ((allowed[slot >>> 5] >>> slot) & 1) into[end++] = slot;
    }
    return end - at;
  },

  addCodewords(codes, stride, parts, codebook, weights, vectors): void {
    const dimensions = Math.floor(codebook.length / CODEWORDS);
    const count = weights.length;
    check(parts > 0 && parts <= dimensions && count * dimensions <= vectors.length);
    check(count === 0 || (count - 1) * stride + parts <= codes.length);
    for (let part = 0; part < parts; part++) {
      const start = partStart(part, parts, dimensions);
      const width = partStart(part + 1, parts, dimensions) - start;
      for (let index = 0; index < count; index++) {
        const from = CODEWORDS * start + codes[index * stride + part] * width;
        const to = index * dimensions + start;
        for (let offset = 0; offset < width; offset++) vectors[to + offset] += weights[index] * codebook[from + offset];
      }
    }
  },

  packRows(vectors, count, dimensions, invert, rows, firstRow): void {
    const words = packedRowWords(dimensions);
    check(dimensions > 0 && count * dimensions <= vectors.length && (firstRow + count) * words <= rows.length);
    for (let index = 0; index < count; index++) {
      const at = (firstRow + index) * words;
      packRow(vectors.subarray(index * dimensions, (index + 1) * dimensions), invert, rows.subarray(at, at + words));
    }
  },

  rowDistances(rows, dimensions, from, others, count, into): void {
    const words = packedRowWords(dimensions);
    const rowCount = Math.floor(rows.length / words);
    check(dimensions > 0 && from < rowCount && count <= into.length && allBelow(others, count, rowCount));
    const step = floatOfBits(rows[from * words]);
    const squares = rows[from * words + 1];
    for (let index = 0; index < count; index++) {
      const at = others[index] * words;
      const otherStep = floatOfBits(rows[at]);
      const apart = squares + rows[at + 1] - 2 * dotOfRows(rows, from * words, at, words);
      const distance = (step - otherStep) * (step * squares - otherStep * rows[at + 1]) + step * otherStep * apart;
      into[index] = Math.max(0, distance);
    }
  },

  preferLargePages(): void {},
};
