import type { BlockStore } from '../oram/block-store.js';
import type { Oram } from '../oram/onyx-oram.js';
import type { Catalog } from '../search/filter/catalog.js';
import type { GraphIndex } from '../search/graph/graph-index.js';
import type { Layout } from './layout.js';

interface Stores {
  layout: Layout;
  catalog: Catalog;
  refinement: BlockStore;
  records: BlockStore;
  trees: Oram[];
}

/** A collection that is ready to answer: all in memory if it is small, and else a graph over three trees. */
export type Serving = Stores &
  ({ graph: { index: GraphIndex; traversal: BlockStore } } | { graph?: undefined; vectors: Float32Array });

export function graphServing(layout: Layout, catalog: Catalog, index: GraphIndex, trees: Oram[]): Serving {
  const [traversal, refinement, records] = trees;
  index.prepare();
  return { layout, catalog, refinement, records, trees, graph: { index, traversal } };
}

export function isPoisoned({ trees }: Serving): boolean {
  return trees.some((tree) => tree.poisoned);
}

export async function closeTrees(trees: Oram[]): Promise<void> {
  for (const tree of trees) await tree.close();
}
