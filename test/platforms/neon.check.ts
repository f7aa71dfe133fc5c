import { expect, test } from 'vitest';
import { availableCellKernels } from '../../src/kernels/cells.js';
import { availableCodecKernels } from '../../src/kernels/codecs.js';
import { availableVectorKernels } from '../../src/kernels/vectors.js';

// The other tests take whatever kernels they find, so they would pass without ever reaching NEON.
test('the kernels under test are those for NEON, and their twins', () => {
  expect(process.arch).toBe('arm64');
  for (const available of [availableCellKernels, availableCodecKernels, availableVectorKernels]) {
    expect(available().map(({ name }) => name)).toEqual(['neon', 'portable']);
  }
});
