import { seededRandom } from './seeded-random.js';

/** A uniform sample, in random order, of a stream of vectors. It lies in memory that workers can share. */
export class Sample {
  readonly vectors: Float32Array;
  private readonly dimensions: number;
  private readonly capacity: number;
  private readonly random = seededRandom(2);
  private seen = 0;

  constructor(capacity: number, dimensions: number) {
    this.capacity = capacity;
    this.dimensions = dimensions;
    this.vectors = new Float32Array(new SharedArrayBuffer(4 * capacity * dimensions));
  }

  get count(): number {
    return Math.min(this.seen, this.capacity);
  }

  /** One step of a shuffle of the whole stream, of which only the first `capacity` places are kept. */
  offer(vector: Float32Array): void {
    const { vectors, dimensions } = this;
    const last = this.seen++;
    const place = Math.floor(this.random() * this.seen);
    if (place >= this.capacity) return;
    if (last < this.capacity) vectors.copyWithin(last * dimensions, place * dimensions, (place + 1) * dimensions);
    vectors.set(vector, place * dimensions);
  }
}
