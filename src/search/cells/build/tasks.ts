import { vectorKernels } from '../../../kernels/vectors.js';
import { kMeans } from '../../training/k-means.js';
import { seededRandom } from '../../training/seeded-random.js';
import { CellFinder } from '../cell-finder.js';
import { Coder } from '../coder.js';
import { Lesson } from '../lessons.js';
import { Model, NO_GROUP } from '../model.js';
import { type CellShape, partBytes } from '../shape.js';

/** What a worker is given when it starts. The arrays are shared. */
export interface WorkerSetup {
  shape: CellShape;
  model: Uint8Array;
  /** Vectors as stored, in random order. */
  sample: Uint8Array;
  /** For each of them, its group or its cell. */
  labels: Uint32Array;
}

const ROUNDS = 6;
const SCALE_VECTORS = 255;
/** K-means sums squares in single precision, so it sees outliers no farther away than this. */
const LARGEST_OFFSET = 2 ** 40;
/** A record is far if it is this many times farther from a centre than the cell's own records are. */
const REACH = 1.7;

/** The steps of a build, as a worker runs them. Vectors of the sample are named by their positions in it. */
export class CellTasks {
  private readonly model: Model;
  private readonly coder: Coder;
  private readonly finder: CellFinder;
  private isEncoding = false;

  constructor(private readonly setup: WorkerSetup) {
    this.model = new Model(setup.shape, setup.model);
    this.coder = new Coder(this.model);
    this.finder = new CellFinder(this.model);
  }

  /** Repeats the first `count` vectors until the sample is full, so that the work of training does not show the count. */
  fillSample(count: number): void {
    const { sample } = this.setup;
    for (let end = count * this.coder.codec.bytes; end > 0 && end < sample.length; end *= 2)
      sample.copyWithin(end, 0, end);
  }

  /** Chooses the rotation and the scale, and finds the groups among the first `count` vectors. */
  trainGroups(count: number): void {
    const { model } = this;
    const random = seededRandom(3);
    model.signs.set(model.signs.map(() => (random() < 0.5 ? -1 : 1)));
    model.scale[0] = this.scaleFor(count);
    this.cluster(
      Uint32Array.from({ length: count }, (_, position) => position),
      model.groupCentres,
    );
  }

  labelByGroup(first: number, end: number): void {
    const { sample, labels } = this.setup;
    for (let at = first; at < end; at++) labels[at] = this.finder.groupFor(this.coder.pointAt(sample, at));
  }

  /** Splits the `members` of a group among the cells from `first` to `end`. */
  trainCells(group: number, members: Uint32Array, first: number, end: number): void {
    const { centres, groupOf, shape } = this.model;
    this.cluster(members, centres.subarray(first * shape.width, end * shape.width));
    groupOf.fill(group, first, end);
  }

  labelByCell(first: number, end: number): void {
    const { sample, labels } = this.setup;
    this.finder.forgetGroups();
    for (let at = first; at < end; at++) labels[at] = this.cellFor(this.coder.pointAt(sample, at));
  }

  /**
   * Moves each cell from `first` on to the mean of its members, which may have come from other groups, and measures its
   * reach. A cell that has none becomes a spare. The members of each cell end in `order` at its entry of `ends`.
   */
  settleCells(first: number, order: Uint32Array, ends: Uint32Array): void {
    const { model } = this;
    ends.forEach((end, index) => {
      const members = order.subarray(ends[index - 1] ?? 0, end);
      if (members.length > 0) this.settle(first + index, members);
      else model.groupOf[first + index] = NO_GROUP;
    });
  }

  encode(vectors: Uint8Array, count: number): Uint8Array {
    const { model, coder } = this;
    const bytes = partBytes(model.shape);
    const parts = new Uint8Array(count * bytes);
    if (!this.isEncoding) this.finder.forgetGroups();
    this.isEncoding = true;
    for (let index = 0; index < count; index++) {
      const point = coder.pointAt(vectors, index);
      const cell = this.cellFor(point);
      coder.writePart(point, model.centre(cell), cell, Lesson.none, parts, index * bytes);
    }
    return parts;
  }

  private cellFor(point: Float32Array): number {
    this.finder.nearest(point, 1);
    return this.finder.found[0];
  }

  /** A power of two that brings the median length near 1. */
  private scaleFor(count: number): number {
    const lengths: number[] = [];
    for (let at = 0; at < count && lengths.length < SCALE_VECTORS; at++) {
      const squares = this.coder.vectorAt(this.setup.sample, at).reduce((sum, value) => sum + value * value, 0);
      if (squares > 0) lengths.push(Math.sqrt(squares));
    }
    const median = Float64Array.from(lengths).sort()[lengths.length >> 1] ?? 1;
    return 2 ** Math.max(-126, Math.min(126, -Math.round(Math.log2(median))));
  }

  /** K-means, about the median of a few of the points: single precision could not tell a tight cluster's points apart. */
  private cluster(members: Uint32Array, centres: Float32Array): void {
    const { width } = this.model.shape;
    const kernels = vectorKernels();
    const count = members.length;
    const values = new Float32Array(count * width);
    for (const [index, member] of members.entries())
      values.set(this.coder.pointAt(this.setup.sample, member), index * width);
    const column = new Float32Array(Math.min(count, 5));
    const origin = new Float32Array(width).map((_, axis) => {
      for (let index = 0; index < column.length; index++) column[index] = values[index * width + axis];
      return column.sort()[column.length >> 1] ?? 0;
    });
    kernels.placeVectors(values, count, 0, origin, 1, LARGEST_OFFSET, values);
    kMeans(kernels, { values, count, width }, centres, { rounds: ROUNDS, random: seededRandom(count) });
    for (let at = 0; at < centres.length; at++) centres[at] += origin[at % width];
  }

  private settle(cell: number, members: Uint32Array): void {
    const { model } = this;
    const centre = model.centre(cell);
    const sums = new Float64Array(centre.length);
    let squares = 0;
    for (const member of members) {
      const point = this.coder.pointAt(this.setup.sample, member);
      for (let at = 0; at < sums.length; at++) {
        const residual = point[at] - centre[at];
        sums[at] += residual;
        squares += residual * residual;
      }
    }
    for (let at = 0; at < sums.length; at++) centre[at] += sums[at] / members.length;
    model.reach[cell] = REACH * Math.sqrt(squares / members.length);
    model.groupOf[cell] = this.finder.groupFor(centre);
  }
}
