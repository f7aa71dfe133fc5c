import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll } from 'vitest';
import { openVectors } from '../../src/formats/index.js';

export const folder = mkdtempSync(join(tmpdir(), 'onyx-formats-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

export const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));

export function file(name, content) {
  const path = join(folder, name);
  writeFileSync(path, content);
  return path;
}

/** A nameless stream that cuts its bytes at awkward places. */
export function pipe(content, chunkBytes = 7) {
  const bytes = Buffer.from(content);
  async function* stream() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  return { name: 'standard input', stream: stream() };
}

export async function load(sources, options?) {
  const reader = await openVectors(sources, options);
  try {
    const records = [];
    for await (const record of reader.records()) records.push({ ...record, vector: Array.from(record.vector) });
    return { ...reader.description, records };
  } finally {
    await reader.close();
  }
}

export const read = async (sources, options?) => (await load(sources, options)).records;
export const vectorsOf = async (sources, options?) => (await read(sources, options)).map((record) => record.vector);

export const bytesOf = (...arrays) => Buffer.concat(arrays.map((array) => Buffer.from(array.buffer)));
export const bin = (rows, Type: { from(values: number[]): ArrayBufferView } = Float32Array) =>
  bytesOf(Uint32Array.of(rows.length, rows[0].length), Type.from(rows.flat()));
export const vecs = (rows, Type: { from(values: number[]): ArrayBufferView } = Float32Array) =>
  bytesOf(...rows.flatMap((row) => [Uint32Array.of(row.length), Type.from(row)]));

export function memoryIndex(rows, frozen = 0n) {
  const body = Uint32Array.from(rows.flatMap((row) => [row.length, ...row]));
  const size = BigUint64Array.of(BigInt(24 + body.byteLength));
  return bytesOf(size, Uint32Array.of(2, 0), BigUint64Array.of(frozen), body);
}

export function diskIndex(edges, dimensions, valueBytes) {
  const nodeBytes = dimensions * valueBytes + 4 + 4 * 64;
  const perSector = Math.floor(4096 / nodeBytes);
  const bytes = Buffer.alloc(4096 * 8);
  const words = [edges.length, dimensions, 0, nodeBytes, perSector, 0, 0, 0, bytes.length];
  bytesOf(Uint32Array.of(9, 1), BigUint64Array.from(words, BigInt)).copy(bytes);
  edges.forEach((row, node) => {
    const start = 4096 + node * (perSector > 0 ? nodeBytes : 8192);
    bytes.fill(7, start, start + dimensions * valueBytes);
    bytesOf(Uint32Array.of(row.length, ...row)).copy(bytes, start + dimensions * valueBytes);
  });
  return bytes;
}
