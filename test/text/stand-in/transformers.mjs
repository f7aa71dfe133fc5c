// Stands in for Transformers.js, so that no test needs a download. A vector counts a text's words by a hash, which the
// last part of the model's name keys. The only meaning that it knows is that an automobile is a car.
import { createHash } from 'node:crypto';
import { basename } from 'node:path';

export async function pipeline(_task, model) {
  if (model === 'missing/model') throw new Error('Could not locate file.');
  return async (text) => {
    const counts = new Float32Array(64).fill(0.01);
    for (const word of text.toLowerCase().replaceAll('automobile', 'car').match(/\w+/g) ?? []) {
      const hash = createHash('sha256')
        .update(`${basename(model)} ${word}`)
        .digest();
      for (let at = 0; at < counts.length; at++) counts[at] += (hash[at >> 3] >> (at & 7)) & 1 ? 1 : -1;
    }
    const length = Math.hypot(...counts);
    return { data: counts.map((count) => count / length) };
  };
}
