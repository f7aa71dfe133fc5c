// The public sizes of a cells index. All of them follow from the settings and from public counts.
import { HINT_HEAD_BYTES } from '../../kernels/cells-layout.js';
import type { IndexSettings } from '../index-kind.js';
import { WORDS } from './words.js';

/** What the manifest holds of a plan. */
export interface CellCounts {
  /** The most records that are expected before the next training. */
  records: number;
  /** The centres of the upper level, each of which stands for some cells. */
  groups: number;
  /** All cells, spare ones included. */
  cells: number;
  spares: number;
  /** The bytes of a hint's code. */
  hintBytes: number;
}

export interface CellShape extends CellCounts, Pick<IndexSettings, 'dimensions' | 'metric' | 'vectorType'> {
  slots: number;
  /** The values that half a byte of code stands for. */
  span: number;
  /** The values of a point: a vector, padded with zeros and rotated. */
  width: number;
  /** A whole hint, with its two numbers. */
  rowBytes: number;
}

export const MOST_CELLS = 2 ** 20;
export const MOST_WIDTH = 16_384;
/** A part is its cell, its lesson, and then its hint. */
export const LESSON_OFFSET = 4;
export const HINT_OFFSET = 8;

/** Leaving a few rotated values out of a code costs less than coding all of them more coarsely. */
const LEAST_CODED_SHARE = 0.97;
const LEAST_CELL_RECORDS = 48;
const LEAST_SPARES = 256;
const MOST_CENTRE_BYTES = 2 ** 30;

/** The default bytes of a code, up to so many dimensions. They fill whole registers. */
const DEFAULT_HINT_BYTES = [
  { dimensions: 16, bytes: 16 },
  { dimensions: 128, bytes: 32 },
  { dimensions: 256, bytes: 64 },
  { dimensions: 784, bytes: 96 },
  { dimensions: 1576, bytes: 128 },
  { dimensions: 3160, bytes: 192 },
];
const LONGEST_DEFAULT_HINT_BYTES = 256;

export function defaultHintBytes(dimensions: number): number {
  return DEFAULT_HINT_BYTES.find((step) => dimensions <= step.dimensions)?.bytes ?? LONGEST_DEFAULT_HINT_BYTES;
}

/** A code with room for more values than the vector has is not wasted: the rotation spreads the vector over them all. */
function codeFor(dimensions: number, hintBytes: number): { span: number; width: number } {
  const padded = 8 * Math.ceil(dimensions / 8);
  const span = Math.min(WORDS.length, Math.ceil((LEAST_CODED_SHARE * padded) / (2 * hintBytes)));
  return { span, width: 8 * Math.ceil(Math.max(dimensions, 2 * span * hintBytes) / 8) };
}

export function shapeOf(settings: IndexSettings, slots: number, counts: CellCounts): CellShape {
  const { dimensions, metric, vectorType } = settings;
  const rowBytes = HINT_HEAD_BYTES + counts.hintBytes;
  return { ...counts, ...codeFor(dimensions, counts.hintBytes), dimensions, metric, vectorType, slots, rowBytes };
}

/** `fineness` is the number of trained cells, as a share of the default. */
export function countsFor(dimensions: number, records: number, hintBytes: number, fineness: number): CellCounts {
  const { width } = codeFor(dimensions, hintBytes);
  if (width > MOST_WIDTH) return countsFor(dimensions, records, hintBytes - 1, fineness);
  // A wide centre costs as much memory and time as dozens of hints, so there are fewer of them.
  const wanted = (width > 256 ? 2 : 4) * Math.sqrt(records);
  const most = Math.min(records / LEAST_CELL_RECORDS, MOST_CENTRE_BYTES / (4 * width));
  const trained = Math.ceil(fineness * Math.min(wanted, most));
  const spares = Math.ceil(Math.max(fineness * LEAST_SPARES, trained / 3));
  const groups = Math.min(trained, Math.ceil(2 * Math.sqrt(trained)));
  return { records, groups, cells: trained + spares, spares, hintBytes };
}

export function partBytes({ rowBytes }: CellShape): number {
  return HINT_OFFSET + rowBytes;
}

/** The error of an estimated dot product of two vectors of length 1, as a standard deviation. */
export function hintNoise({ span, hintBytes, width }: CellShape): number {
  const kept = (1 - WORDS[span - 1].loss) * Math.min(1, (2 * span * hintBytes) / width);
  return Math.sqrt((1 / kept - 1) / width);
}

/** What paced timing allows for finding a vector's cell and coding its hint. */
export function encodeMicroseconds({ groups, width }: CellShape): number {
  return 8 + width * (0.08 + 0.001 * groups);
}
