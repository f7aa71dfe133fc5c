import { type CellKernels, cellKernels } from '../../kernels/cells.js';
import { vectorKernels } from '../../kernels/vectors.js';
import type { VectorCodec } from '../codecs/codec.js';
import { codecFor } from '../codecs/vector-types.js';
import type { Model } from './model.js';
import { HINT_OFFSET, LESSON_OFFSET } from './shape.js';
import { WORDS } from './words.js';

/** Scaled values are cut here, so that no sum of them overflows a float. */
const LARGEST_VALUE = 2 ** 90;

export function readWord(bytes: Uint8Array, at: number): number {
  return (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> 0;
}

function writeWord(bytes: Uint8Array, at: number, word: number): void {
  for (let byte = 0; byte < 4; byte++) bytes[at + byte] = word >>> (8 * byte);
}

export function isZero(vector: Float32Array): boolean {
  for (let at = 0; at < vector.length; at++) if (vector[at] !== 0) return false;
  return true;
}

/** Turns vectors into points, among which cosine is a Euclidean distance too, and points into parts. */
export class Coder {
  readonly kernels: CellKernels = cellKernels();
  readonly codec: VectorCodec;
  readonly levels: Int8Array;
  /** 1 if hints estimate dot products, and 0 for distances. */
  readonly dot: number;
  /** The standard deviation of a code's error in one value, in the units of its levels. */
  readonly codeError: number;
  private readonly vectorKernels = vectorKernels();
  private readonly origin: Float32Array;
  private readonly vector: Float32Array;
  private readonly stored: Uint8Array;
  private readonly point: Float32Array;

  constructor(private readonly model: Model) {
    const { shape } = model;
    this.codec = codecFor(shape);
    const { levels, spread, loss } = WORDS[shape.span - 1];
    this.levels = Int8Array.from(levels.flat());
    this.codeError = spread * Math.sqrt(loss * (1 - loss));
    this.dot = Number(shape.metric === 'dot');
    this.origin = new Float32Array(shape.dimensions);
    this.vector = new Float32Array(shape.dimensions);
    this.stored = new Uint8Array(this.codec.bytes);
    this.point = new Float32Array(shape.width);
  }

  /** One of `vectors`, which are as stored and need no alignment. The next call overwrites it. */
  vectorAt(vectors: Uint8Array, index: number): Float32Array {
    const { codec, stored, vector } = this;
    stored.set(vectors.subarray(index * codec.bytes, (index + 1) * codec.bytes));
    codec.decode(stored, 1, vector);
    return vector;
  }

  /** The point of one of `vectors`. The next call overwrites it. */
  pointAt(vectors: Uint8Array, index: number): Float32Array {
    return this.place(this.vectorAt(vectors, index), this.model.shape.metric === 'cosine');
  }

  /** The point of a query, whose length matters only to a Euclidean distance. The next call overwrites it. */
  queryPoint(query: Float32Array): Float32Array {
    return this.place(query, this.model.shape.metric !== 'l2');
  }

  /** Writes a whole part at `offset`. `centre` is that of `cell`. */
  writePart(
    point: Float32Array,
    centre: Float32Array,
    cell: number,
    lesson: number,
    into: Uint8Array,
    offset: number,
  ): void {
    const { span, hintBytes } = this.model.shape;
    const { spread } = WORDS[span - 1];
    writeWord(into, offset, cell);
    writeWord(into, offset + LESSON_OFFSET, lesson);
    this.kernels.encodeHint(this.dot, point, centre, 0, this.levels, hintBytes, spread, into, offset + HINT_OFFSET);
  }

  private place(vector: Float32Array, normalise: boolean): Float32Array {
    const { point, model } = this;
    const { dimensions, width } = model.shape;
    const scale = normalise ? 1 : model.scale[0];
    this.vectorKernels.placeVectors(vector, 1, Number(normalise), this.origin, scale, LARGEST_VALUE, point);
    point.fill(0, dimensions);
    // A zero vector has a cosine of 0 with everything. So has a direction in the padding, and a random one nearly.
    const standsIn = normalise && isZero(vector);
    if (standsIn && width > dimensions) point[dimensions] = 1;
    this.kernels.rotate(point, model.signs);
    if (standsIn && width === dimensions) point[0] = 1;
    return point;
  }
}
