/** A collection of text that has no model, and is searched by its words alone. */
import type { Settings } from '../../index.js';

/** A record must have a vector, so these get the shortest. Nothing ever searches by it. */
export const NO_VECTOR = [1];

export function isForWordsAlone({ dimensions, textIndex }: Settings): boolean {
  return dimensions === NO_VECTOR.length && Boolean(textIndex);
}
