import { randomVectors } from './fixture.js';

export const DIMENSIONS = 64;
const SUBJECTS = randomVectors(30, DIMENSIONS, 100);

const around = (centres, spread) => (offset, index) =>
  centres[index % centres.length].map((value, axis) => value + spread * offset[axis]);

export const zeros = (count) => Array.from({ length: count }, () => new Float32Array(DIMENSIONS));

/** Loose clusters that overlap, as the subjects of real texts do. */
export const ordinary = (count, seed) => randomVectors(count, DIMENSIONS, seed).map(around(SUBJECTS, 1));

/** Tight clusters far from all of those, whose vectors take turns. */
export function topic(count, seed, topics = 1) {
  const centres = randomVectors(topics, DIMENSIONS, 200 + seed).map((centre) => centre.map((value) => 2 * value));
  return ordinary(count, seed).map(around(centres, 0.1));
}
