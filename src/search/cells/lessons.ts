// How an insert changes the model. What to do is decided once, in insert-draft.ts, and written in the record's part as
// its lesson. Learning it is plain arithmetic, so a replay of the log on another processor comes to the same centres.
import { crc32 } from 'node:zlib';
import { OnyxError } from '../../errors.js';
import type { CellFinder } from './cell-finder.js';
import { type Coder, readWord } from './coder.js';
import type { Model } from './model.js';
import { LESSON_OFFSET } from './shape.js';
import type { Tally } from './tally.js';

/** A lesson is one of these, plus `LESSON_KINDS` times the cell that was nearest to the record: its parent. */
export const Lesson = {
  none: 0,
  /** The record joins its parent's tally. */
  join: 1,
  /** It joins, and then the tally starts again. */
  restart: 2,
  /** It joins, and the mean of the tally becomes the centre of the record's own cell. */
  foundAtMean: 3,
  /** The record itself becomes the centre of its cell. */
  foundAtRecord: 4,
} as const;
export const LESSON_KINDS = 8;

/** After a record has founded a cell, both it and its parent reach this many times the distance between them. */
const REACH_MARGIN = 1.2;

/** All that the model holds of one cell, but for its group. */
export interface Cell {
  centre: Float32Array;
  reach: number;
  tally: Tally;
}

export function cellOf(model: Model, cell: number): Cell {
  return { centre: model.centre(cell), reach: model.reach[cell], tally: model.tally(cell) };
}

/** Tells a copy of the last record from another record. */
export function fingerprintOf(vector: Uint8Array): number {
  return crc32(vector);
}

/** The rest of a lesson, once the record has joined. Returns the cell that it founds, if any. */
export function conclude(kind: number, parent: Cell, point: Float32Array): Omit<Cell, 'tally'> | undefined {
  if (kind === Lesson.restart) parent.tally.restart();
  if (kind === Lesson.foundAtMean) {
    const centre = parent.tally.mean(parent.centre);
    parent.tally.clear();
    return { centre, reach: parent.reach };
  }
  if (kind !== Lesson.foundAtRecord) return undefined;
  const squares = point.reduce((sum, value, at) => sum + (value - parent.centre[at]) ** 2, 0);
  // Or else a parent that was trained on copies of one vector would spend a spare on every record.
  parent.reach = Math.fround(Math.max(parent.reach, REACH_MARGIN * Math.sqrt(squares)));
  return { centre: point.slice(), reach: parent.reach };
}

export function corruptPart(): OnyxError {
  return new OnyxError('CORRUPT', 'A stored hint does not fit the index of its collection.');
}

/**
 * Applies the lesson of a part. Every insert must be learnt exactly once, in the order of the log. Returns the record's
 * point, which the coder's next call overwrites, unless there was nothing to learn.
 */
export function learn(
  model: Model,
  coder: Coder,
  finder: CellFinder,
  part: Uint8Array,
  vector: Uint8Array,
): Float32Array | undefined {
  const cell = readWord(part, 0);
  const lesson = readWord(part, LESSON_OFFSET);
  const kind = lesson % LESSON_KINDS;
  const parentCell = Math.floor(lesson / LESSON_KINDS);
  if (kind > Lesson.foundAtRecord || Math.max(cell, parentCell) >= model.shape.cells) throw corruptPart();
  if (kind === Lesson.none) return undefined;
  const point = coder.pointAt(vector, 0);
  const parent = cellOf(model, parentCell);
  if (kind !== Lesson.foundAtRecord) parent.tally.add(point, parent.centre);
  const founded = conclude(kind, parent, point);
  model.reach[parentCell] = parent.reach;
  if (founded) {
    model.centre(cell).set(founded.centre);
    model.reach[cell] = founded.reach;
    model.groupOf[cell] = finder.groupFor(founded.centre);
    model.tally(cell).clear();
    finder.forgetGroups();
  }
  model.tally(cell).fingerprint = fingerprintOf(vector);
  return point;
}
