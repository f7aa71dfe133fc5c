import type { CellKernels } from '../../kernels/cells.js';

const POINTS = 128;
/** `countWithin` counts no further than this. */
const MOST_COUNTED = 16;
const PLACES = Uint32Array.from({ length: POINTS }, (_, place) => place);

/** The points of the latest inserts. They only inform decisions, which the parts record, so they are never stored. */
export class RecentPoints {
  private readonly items = new Uint32Array(MOST_COUNTED);
  private readonly scores = new Float64Array(MOST_COUNTED);
  private points: Float32Array | undefined;
  private added = 0;

  static bytesFor(width: number): number {
    return 4 * POINTS * width;
  }

  add(point: Float32Array): void {
    this.points ??= new Float32Array(POINTS * point.length);
    this.points.set(point, (this.added++ % POINTS) * point.length);
  }

  /** How many lie within `radius` of a point, and are not copies of it. */
  countWithin(kernels: CellKernels, point: Float32Array, radius: number): number {
    const { points, items, scores } = this;
    if (!points) return 0;
    const found = kernels.nearestCentres(
      0,
      point,
      points,
      PLACES,
      Math.min(POINTS, this.added),
      MOST_COUNTED,
      items,
      scores,
    );
    let count = 0;
    for (let rank = 0; rank < found; rank++) count += Number(scores[rank] > 0 && scores[rank] < radius * radius);
    return count;
  }

  /** Takes the place of what this one holds. */
  copyFrom(other: RecentPoints): void {
    this.added = other.added;
    if (this.points && other.points) this.points.set(other.points);
    else this.points = other.points?.slice();
  }
}
