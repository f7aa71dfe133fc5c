export const FLOAT16 = 0;
export const INT8 = 1;

/** The vector types that round what they are given. */
export type RoundedType = typeof FLOAT16 | typeof INT8;

export const LARGEST_HALF = 65504;

/** An int8 vector begins with its largest magnitude, as a float32. */
export const INT8_HEADER_BYTES = 4;

export function storedBytes(type: RoundedType, dimensions: number): number {
  return type === FLOAT16 ? 2 * dimensions : INT8_HEADER_BYTES + dimensions;
}
