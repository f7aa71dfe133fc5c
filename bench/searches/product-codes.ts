import { bitsOfFloat, partStart } from '../../dist/kernels/vector-layout.js';
import { vectorKernels } from '../../dist/kernels/vectors.js';
import { quantize } from '../../dist/search/graph/hint-codec.js';
import { CODEWORDS } from '../../dist/search/graph/shape.js';
import { exactDistances, type Metric } from '../../dist/search/metric.js';
import { kMeans } from '../../dist/search/training/k-means.js';
import { seededRandom } from '../../dist/search/training/seeded-random.js';
import { type Matrix, row } from '../data/matrix.js';

/** Plain product quantization, one byte a part, as the paper, DiskANN and Compass use for their hints. */
export interface ProductCodes {
  parts: number;
  metric: Metric;
  codebook: Float32Array;
  codes: Uint8Array;
}

/** Scores the first `count` nodes for one query; lower is nearer. */
export type Scorer = (nodes: Uint32Array, count: number, into: Float64Array) => void;

const TRAINING_POINTS = 100 * CODEWORDS;
const TRAINING_ROUNDS = 12;
const CHUNK = 1024;
/** The kernel's rows begin with a cell, a length and a bias. Here they follow from the code, and add nothing to it. */
const HEADER_BYTES = 8;

/** Under cosine, codes stand for vectors of length 1. */
function placed(metric: Metric, vectors: Float32Array, dimensions: number): Float32Array {
  if (metric !== 'cosine') return vectors;
  const unit = new Float32Array(vectors.length);
  vectorKernels().placeVectors(vectors, vectors.length / dimensions, 1, new Float32Array(dimensions), 1, 1, unit);
  return unit;
}

function trainCodebook(base: Matrix, metric: Metric, parts: number): Float32Array {
  const { dimensions } = base;
  const random = seededRandom(parts);
  const count = Math.min(base.count, TRAINING_POINTS);
  const drawn = new Float32Array(count * dimensions);
  for (let point = 0; point < count; point++)
    drawn.set(row(base, Math.floor(random() * base.count)), point * dimensions);
  const sample = placed(metric, drawn, dimensions);
  const codebook = new Float32Array(CODEWORDS * dimensions);
  for (let part = 0; part < parts; part++) {
    const start = partStart(part, parts, dimensions);
    const width = partStart(part + 1, parts, dimensions) - start;
    const values = new Float32Array(count * width);
    for (let point = 0; point < count; point++) {
      for (let axis = 0; axis < width; axis++) values[point * width + axis] = sample[point * dimensions + start + axis];
    }
    const codewords = codebook.subarray(CODEWORDS * start, CODEWORDS * (start + width));
    kMeans(vectorKernels(), { values, count, width }, codewords, { rounds: TRAINING_ROUNDS, random });
  }
  return codebook;
}

export function encodeProductCodes(base: Matrix, metric: Metric, parts: number): ProductCodes {
  const { dimensions } = base;
  const codebook = trainCodebook(base, metric, parts);
  const codes = new Uint8Array(base.count * parts);
  for (let first = 0; first < base.count; first += CHUNK) {
    const count = Math.min(CHUNK, base.count - first);
    const vectors = placed(metric, base.values.subarray(first * dimensions, (first + count) * dimensions), dimensions);
    quantize(vectorKernels(), vectors, count, { codebook, parts }, codes.subarray(first * parts), parts);
  }
  return { parts, metric, codebook, codes };
}

/** Distances from a query to `count` codes that start `stride` bytes apart, such as those in fetched blocks. */
export function codeDistances(
  { parts, metric, codebook }: ProductCodes,
  query: Float32Array,
  codes: Uint8Array,
  stride: number,
  count: number,
): Float64Array {
  const decoded = new Float32Array(count * query.length);
  vectorKernels().addCodewords(codes, stride, parts, codebook, new Float32Array(count).fill(1), decoded);
  const distances = new Float64Array(count);
  exactDistances(metric, query, decoded, count, distances);
  return distances;
}

/** Codes in memory, scored by table look-up in the product's kernel. */
export class TraversalHints {
  private readonly kernels = vectorKernels();
  private readonly rows: Uint8Array;

  constructor(readonly book: ProductCodes) {
    const { parts, codes, metric } = book;
    const rowBytes = HEADER_BYTES + parts;
    const squares = codewordSquares(book);
    const rows = Buffer.alloc((codes.length / parts) * rowBytes);
    for (let from = 0, to = 0; from < codes.length; from += parts, to += rowBytes) {
      let bias = 0;
      for (let part = 0; part < parts; part++) {
        rows[to + HEADER_BYTES + part] = codes[from + part];
        bias += squares[part * CODEWORDS + codes[from + part]];
      }
      rows.writeUInt16LE(1, to);
      rows.writeUInt16LE(bitsOfFloat(1) >>> 16, to + 2);
      rows.writeFloatLE(metric === 'dot' ? 0 : bias, to + 4);
    }
    this.rows = rows;
  }

  scorerFor(query: Float32Array): Scorer {
    const { parts, metric, codebook } = this.book;
    const table = new Float32Array(CODEWORDS * parts);
    const cellScores = new Float64Array(1);
    this.kernels.fillTable(placed(metric, query, query.length), codebook, parts, -2, table);
    return (nodes, count, into) => this.kernels.scoreHints(this.rows, table, cellScores, nodes, count, into);
  }
}

function codewordSquares({ parts, codebook }: ProductCodes): Float64Array {
  const dimensions = codebook.length / CODEWORDS;
  return Float64Array.from({ length: parts * CODEWORDS }, (_, index) => {
    const part = Math.floor(index / CODEWORDS);
    const start = partStart(part, parts, dimensions);
    const width = partStart(part + 1, parts, dimensions) - start;
    const at = CODEWORDS * start + (index % CODEWORDS) * width;
    return codebook.subarray(at, at + width).reduce((sum, value) => sum + value * value, 0);
  });
}
