// Which objects make up a log, as their names and sizes alone tell it. It does no I/O. docs/format.md has the rules.
import { digits, type Listed } from './objects.js';

/** A load would otherwise make one request for each frame, and most frames are a few kilobytes. */
const BUNDLE = { pieces: 64, mostBytes: 4 * 2 ** 20 };
const NAME = /^(\d{9})-(\d{15})(?:-from-(\d{15}))?$/;

/** A stretch of a file that is the start of one object. */
export interface Piece {
  key: string;
  start: number;
  bytes: number;
  isBundle?: boolean;
}

/** The position of the piece that holds a byte, or of the first piece after it. */
export function positionOf(pieces: readonly Piece[], offset: number): number {
  let [low, high] = [0, pieces.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (pieces[middle].start + pieces[middle].bytes <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function endOf(pieces: readonly Piece[]): number {
  const last = pieces.at(-1);
  return last ? last.start + last.bytes : 0;
}

export class LogIndex {
  readonly pieces: Piece[] = [];
  /** The name after which anything new must come. */
  lastName: string | undefined;
  isTurnEmpty = true;
  /** The number of fences so far. */
  private turn = 0;

  constructor(
    private readonly folder: string,
    base: Piece,
  ) {
    if (base.bytes > 0) this.pieces.push(base);
  }

  get end(): number {
    return endOf(this.pieces);
  }

  /** The name of the next frame, or of a fence that ends the log at `offset`. */
  nameAt(offset: number): string {
    return `${digits(this.turn, 9)}-${digits(offset, 15)}`;
  }

  /** The last pieces, if it is time to store them once more as one object. */
  dueBundle(): { name: string; pieces: Piece[] } | undefined {
    const pieces = this.pieces.slice(-BUNDLE.pieces);
    if (pieces.length < BUNDLE.pieces || pieces.some(({ isBundle }) => isBundle)) return undefined;
    const [{ start }] = pieces;
    if (this.end - start > BUNDLE.mostBytes) return undefined;
    return { name: `${this.nameAt(this.end)}-from-${digits(start, 15)}`, pieces };
  }

  /** Takes in the next object, in the order of names. Returns false if one before it is missing. */
  add({ name, bytes }: Pick<Listed, 'name' | 'bytes'>): boolean {
    const [, turnText, offsetText, from] = NAME.exec(name) ?? [];
    const [turn, offset, key] = [Number(turnText), Number(offsetText), this.folder + name];
    // What a writer stored after it had been fenced counts for nothing.
    if (turnText === undefined || turn < this.turn) return true;
    if (from !== undefined) {
      if (turn === this.turn && bytes === offset - Number(from)) this.bundle({ key, start: Number(from), bytes });
      return true;
    }
    if (turn > this.turn || (bytes > 0 ? offset !== this.end : offset > this.end)) return false;
    if (bytes > 0) this.pieces.push({ key, start: offset, bytes });
    else this.fence(offset);
    this.isTurnEmpty = bytes === 0;
    this.lastName = name;
    return true;
  }

  private fence(offset: number): void {
    const [straddling] = this.pieces.splice(positionOf(this.pieces, offset));
    if (straddling && straddling.start < offset) this.pieces.push({ ...straddling, bytes: offset - straddling.start });
    this.turn++;
  }

  private bundle(bundle: Piece): void {
    const [first, after] = [bundle.start, bundle.start + bundle.bytes].map((at) => positionOf(this.pieces, at));
    const covered = this.pieces.slice(first, after);
    const fits = covered[0]?.start === bundle.start && endOf(covered) === bundle.start + bundle.bytes;
    if (fits) this.pieces.splice(first, covered.length, { ...bundle, isBundle: true });
  }
}
