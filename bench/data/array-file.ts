import { closeSync, openSync, readSync, renameSync, writeSync } from 'node:fs';

const MOST_ARRAYS = 31;
const HEADER_BYTES = 8 * (1 + MOST_ARRAYS);
const STEP_BYTES = 2 ** 26;

/** Stores arrays behind a list of their sizes. The file appears only once it is whole. */
export function saveArrays(path: string, arrays: ArrayBufferView[]): void {
  const header = new Float64Array(1 + MOST_ARRAYS);
  header.set([arrays.length, ...arrays.map(({ byteLength }) => byteLength)]);
  const file = openSync(`${path}.part`, 'w');
  for (const { buffer, byteOffset, byteLength } of [header, ...arrays]) {
    for (let done = 0; done < byteLength; ) {
      done += writeSync(file, new Uint8Array(buffer, byteOffset + done, Math.min(STEP_BYTES, byteLength - done)));
    }
  }
  closeSync(file);
  renameSync(`${path}.part`, path);
}

export function readAt(file: number, position: number, bytes: number): ArrayBuffer {
  const buffer = new ArrayBuffer(bytes);
  for (let done = 0; done < bytes; ) {
    const into = new Uint8Array(buffer, done, Math.min(STEP_BYTES, bytes - done));
    const moved = readSync(file, into, 0, into.length, position + done);
    if (moved === 0) throw new Error('A file of the benchmark is cut short. Delete it and run again.');
    done += moved;
  }
  return buffer;
}

export function loadArrays(path: string): ArrayBuffer[] {
  const file = openSync(path, 'r');
  const [count, ...sizes] = new Float64Array(readAt(file, 0, HEADER_BYTES));
  let position = HEADER_BYTES;
  const arrays = sizes.slice(0, count).map((bytes) => {
    position += bytes;
    return readAt(file, position - bytes, bytes);
  });
  closeSync(file);
  return arrays;
}
