import { expect, test } from 'vitest';
import { readGraph, readTruth } from '../../src/formats/index.js';
import { bin, bytesOf, diskIndex, file, fixture, memoryIndex, pipe, vecs } from './files.js';

const edges = [[1, 2], [2], [0, 1]];

async function edgesOf(path) {
  const rows = [];
  for await (const row of await readGraph(path)) rows.push([...row]);
  return rows;
}

test('an in-memory index gives its edges, less its frozen nodes', async () => {
  const path = file('index', memoryIndex(edges));
  expect(await readGraph(path)).toMatchObject({ nodes: 3, degree: 2 });
  expect(await edgesOf(path)).toEqual(edges);
  expect(await edgesOf(file('frozen', memoryIndex(edges, 1n)))).toEqual([[1], []]);
});

test('a graph of several megabytes is read whole', async () => {
  const many = Array.from({ length: 50_000 }, (_, node) => Array(node % 23).fill(node));
  expect(JSON.stringify(await edgesOf(file('many', memoryIndex(many))))).toBe(JSON.stringify(many));
});

test.each([
  [16, 4],
  [16, 2],
  [17, 1],
  [1536, 4],
])('a disk index of %i values of %i bytes gives its edges', async (dimensions, valueBytes) => {
  expect(await edgesOf(file('disk.index', diskIndex(edges, dimensions, valueBytes)))).toEqual(edges);
});

test('a damaged graph is refused before any edge is given', async () => {
  await expect(readGraph(file('stray', memoryIndex([[1], [5]])))).rejects.toThrow('node 1: it has an edge to node 5');
  await expect(readGraph(file('cut', memoryIndex(edges).subarray(0, 40)))).rejects.toThrow('cut off');
  await expect(readGraph(file('cut', diskIndex(edges, 1536, 4).subarray(0, 9000)))).rejects.toThrow('cut off');
});

test('ground truth is read in every layout, with large row numbers exact', async () => {
  const truth = [
    [2 ** 24 + 1, 1, 2],
    [1, 0, -1],
  ];
  const withDistances = Buffer.concat([bin(truth, Int32Array), bytesOf(new Float32Array(6).fill(0.5))]);
  const ivecs = vecs(truth, Int32Array);
  for (const source of [
    file('t.ivecs', ivecs),
    pipe(ivecs),
    file('t.ibin', bin(truth, Int32Array)),
    file('gt', withDistances),
  ]) {
    expect((await readTruth(source)).map((row) => [...row])).toEqual(truth);
  }
  expect(await readTruth(fixture('benchmark.hdf5'))).toEqual([Int32Array.of(0, 1, 2), Int32Array.of(1, 0, 2)]);
});

test('vectors are not taken for ground truth', async () => {
  await expect(readTruth(file('a.fvecs', vecs([[0.5, 1]])))).rejects.toThrow('not ground truth');
  await expect(readTruth(fixture('double.npy'))).rejects.toThrow('not the number of a row');
});
