import type { Random } from '../../crypto/random.js';
import { decoded } from '../../search/codecs/codec.js';
import type { Report } from '../api/progress.js';
import type { Layout } from '../schema/layout.js';
import type { Scanner } from '../stored/scanner.js';

const LEAST_VECTORS = 1024;
const MOST_VECTORS = 4096;
const MOST_VALUES = 2 ** 20;
/** Shorter vectors are padded with zeros, so that a bucket is always longer than the sectors around one slot. */
const LEAST_DIMENSIONS = 64;
/** These two keep the audit of any collection short. Longer vectors are cut, and so is the pass over a larger vault. */
const MOST_DIMENSIONS = 1024;
const MOST_PASS_BYTES = 2 ** 31;

function sizeFor({ capacity, settings }: Layout): { count: number; dimensions: number } {
  const dimensions = Math.min(MOST_DIMENSIONS, Math.max(LEAST_DIMENSIONS, settings.dimensions));
  const count = Math.max(LEAST_VECTORS, Math.min(MOST_VECTORS, capacity, Math.floor(MOST_VALUES / dimensions)));
  return { count, dimensions };
}

/** A reservoir. The pass ends where the public sizes say: ending once there are enough would show where records lie. */
async function draw(scanner: Scanner, random: Random, report: Report): Promise<Float32Array[]> {
  const { layout } = scanner;
  const { count, dimensions } = sizeFor(layout);
  const endSlot = Math.min(layout.slots, Math.ceil(MOST_PASS_BYTES / layout.entryBytes));
  const kept: Float32Array[] = [];
  let seen = 0;
  for await (const entries of scanner.entries()) {
    for (const row of entries.liveRows()) {
      const place = ++seen <= count ? seen - 1 : random.below(seen);
      if (place >= count) continue;
      kept[place] = new Float32Array(dimensions);
      kept[place].set(decoded(layout.codec, entries.cell(row, layout.vector)).subarray(0, dimensions));
    }
    const done = Math.min(endSlot, entries.slots[0] + entries.slots.length);
    report('reading', done, endSlot);
    if (done === endSlot) break;
  }
  return kept;
}

/** A made-up vector on the scale of the real ones. */
function filler(real: Float32Array[], dimensions: number, random: Random): Float32Array {
  return new Float32Array(dimensions).map((_, index) => {
    const scale = real.length === 0 ? 1 : real[random.below(real.length)][index];
    return scale * (random.below(2001) / 1000 - 1);
  });
}

/** Stored vectors, and made-up ones where there are too few: the size of the sample is public, and the count is not. */
export async function sampleVectors(scanner: Scanner, random: Random, report: Report): Promise<Float32Array[]> {
  const { count, dimensions } = sizeFor(scanner.layout);
  const real = await draw(scanner, random, report);
  // The first few become the queries, and a reservoir leaves early records at the front.
  for (let last = real.length - 1; last > 0; last--) {
    const other = random.below(last + 1);
    [real[last], real[other]] = [real[other], real[last]];
  }
  return Array.from({ length: count }, (_, index) => real[index] ?? filler(real, dimensions, random));
}
