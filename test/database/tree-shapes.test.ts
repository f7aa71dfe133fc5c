import { expect, test } from 'vitest';
import { DEFAULT_PARAMETERS } from '../../src/database/planning/capacity.js';
import { chooseTrees, plainestTree } from '../../src/database/planning/tree-shapes.js';
import { plan } from '../../src/index.js';

const need = { blocks: 1e6, blockBytes: 512, accesses: 16 };
const treeWithin = (memoryBytes) => chooseTrees([need], memoryBytes, DEFAULT_PARAMETERS)[0];

test('memory is put to use between the steps that one arity allows, at little more disk', () => {
  const { fileBytes } = plainestTree(need, DEFAULT_PARAMETERS);
  const budgets = [10e6, 15e6, 20e6, 26e6, 35e6, 60e6, 120e6];
  const trees = budgets.map(treeWithin);
  for (const [index, tree] of trees.entries()) {
    expect(tree.memoryBytes).toBeLessThanOrEqual(budgets[index]);
    expect(tree.fileBytes).toBeLessThanOrEqual(1.05 * fileBytes);
  }
  expect(new Set(trees.map(({ arity }) => arity)).size).toBeGreaterThan(2);
  expect(trees.at(-1).perAccess.writeBytes).toBeLessThan(trees[0].perAccess.writeBytes / 2);
});

test('a budget that nothing fits gets the least that works', () => {
  const { memoryBytes } = treeWithin(0);
  expect(treeWithin(memoryBytes - 1).memoryBytes).toBe(memoryBytes);
  expect(memoryBytes).toBeLessThan(plainestTree(need, DEFAULT_PARAMETERS).memoryBytes);
});

test('the plan counts no walk where a search makes none', () => {
  const queryAt = (rerank) =>
    plan({ count: 1e5, dimensions: 64, index: 'graph', effort: { candidates: 16, rerank, beam: 16 } }).query;
  expect([queryAt(15).rounds, queryAt(16).rounds]).toEqual([3, 2]);
  expect(queryAt(16).requests).toBeLessThan(queryAt(15).requests - 10);
});
