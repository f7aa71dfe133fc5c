import { expect, test } from 'vitest';
import { NO_BLOCK } from '../../dist/oram/block-store.js';
import { seededRandom } from '../../dist/search/training/seeded-random.js';
import { type Matrix, row, rows } from '../data/matrix.js';
import { exactNearest } from '../data/prepare.js';
import { recallOf } from '../data/prepared-set.js';
import { cheapestReads, leastPassing } from '../measure/least-effort.js';
import { plainStore } from '../orams/block-source.js';
import { AUTHORS_EFFORT, Compass, compassAccesses } from '../searches/compass.js';
import { draftHnsw, HnswLinker } from '../searches/hnsw.js';
import { encodeProductCodes, TraversalHints } from '../searches/product-codes.js';
import { RecallSurface } from '../searches/recall-surface.js';
import type { Search } from '../searches/search.js';
import { DecoupledSearch, DiskAnn, walk } from '../searches/vamana-search.js';

function randomMatrix(count: number, seed: number): Matrix {
  const next = seededRandom(seed);
  return { count, dimensions: 12, values: new Float32Array(count * 12).map(() => next() - 0.5) };
}

function build(metric: 'l2' | 'cosine' | 'dot') {
  const base = randomMatrix(3000, 1);
  const queries = rows(randomMatrix(40, 2));
  const graph = draftHnsw(base, metric, 12, 40);
  new HnswLinker(graph).insertUntil(base.count);
  const hints = new TraversalHints(encodeProductCodes(base, metric, 2));
  // The lowest layer of an HNSW graph serves these walks as well as a Vamana graph would.
  const index = { base, hints, graph: { degree: 24, start: graph.order[0], edges: graph.layers[0] } };
  const questions = { queries, truth: exactNearest([base], queries, metric) };
  const pruning = encodeProductCodes(base, metric, 12);
  /** Recall, and the accesses to each store by every query. */
  const measure = async <Effort>(search: Search<Effort>, effort: Effort) => {
    const seen = new Set<string>();
    const recall = await recallOf(questions, async (query) => {
      const counts = search.sources.map(() => 0);
      const stores = search.sources.map(plainStore).map(({ blockBytes, read }, which) => ({
        blockBytes,
        read: (addresses: Uint32Array, into: Uint8Array) => {
          counts[which] += addresses.length;
          return read(addresses, into);
        },
      }));
      const found = await search.search(stores, query, effort);
      seen.add(counts.join('+'));
      return found;
    });
    return { recall, accesses: [...seen] };
  };
  return { base, graph, hints, index, questions, pruning, measure };
}

const built = { l2: build('l2'), cosine: build('cosine'), dot: build('dot') };
const effort = { candidates: 200, rerank: 14, beam: 8 };

test('the exact answers are those of a plain sort', () => {
  const { base, questions } = built.l2;
  const distance = (node: number) =>
    Math.hypot(...row(base, node).map((value, axis) => value - questions.queries[0][axis]));
  const sorted = Array.from({ length: base.count }, (_, node) => node).sort(
    (one, other) => distance(one) - distance(other),
  );
  expect([...questions.truth[0]]).toEqual(sorted.slice(0, 10));
});

test.each(Object.entries(built))(
  'each search finds the neighbours under %s, by a fixed number of reads',
  async (_, set) => {
    const { index, measure } = set;
    const diskAnn = await measure(new DiskAnn(index), effort);
    const pruned = await measure(new DecoupledSearch(index, set.pruning), effort);
    const naive = await measure(new DecoupledSearch(index, undefined), effort);
    const compass = await measure(new Compass(set.base, set.graph, set.hints), AUTHORS_EFFORT);
    expect([diskAnn, pruned, naive, compass].map(({ accesses }) => accesses)).toEqual([
      ['200'],
      ['200+14'],
      ['200+14'],
      ['264'],
    ]);
    expect(compassAccesses(AUTHORS_EFFORT)).toBe(264);
    for (const { recall } of [diskAnn, pruned, compass]) expect(recall).toBeGreaterThan(0.9);
    expect(naive.recall).toBeLessThan(pruned.recall - 0.1);
  },
);

test('a decoupled search that prunes nothing is DiskANN', async () => {
  const { index, measure } = built.l2;
  const all = { candidates: 40, rerank: 40, beam: 4 };
  expect((await measure(new DecoupledSearch(index, undefined), all)).recall).toBe(
    (await measure(new DiskAnn(index), all)).recall,
  );
});

test('HNSW has ever smaller layers, whose edges stay within them', () => {
  const { layers, ranks } = built.l2.graph;
  expect(layers.slice(1).map((edges) => edges.length / 12)).toEqual([250, 21, 2]);
  for (const edges of layers.slice(1)) {
    expect(edges.every((node) => node === NO_BLOCK || ranks[node] < edges.length / 12)).toBe(true);
    expect(edges.every((node, at) => at % 12 > 0 || node !== NO_BLOCK)).toBe(true);
  }
});

test('one long walk foretells the recall of shorter searches', async () => {
  const { index, questions, measure } = built.l2;
  const search = new DecoupledSearch(index, undefined);
  const surface = new RecallSurface();
  for (const [number, query] of questions.queries.entries()) {
    const { nodes, scores } = await walk(
      plainStore(search.sources[0]),
      index.graph,
      index.hints.scorerFor(query),
      effort,
    );
    surface.add(nodes, scores, questions.truth[number]);
  }
  for (const [candidates, rerank] of [
    [30, 12],
    [61, 40],
    [150, 90],
  ]) {
    expect(surface.recall({ candidates, rerank })).toBeCloseTo(
      (await measure(search, { candidates, rerank, beam: 8 })).recall,
      2,
    );
  }
});

test('the least effort is found, or its lack is', async () => {
  expect(await leastPassing(10, 100, (value) => value >= 37)).toBe(37);
  expect(await leastPassing(10, 100, (value) => value > 100)).toBeUndefined();
  const reaches = ({ candidates, rerank }: { candidates: number; rerank: number }) => candidates * rerank >= 1600;
  const range = { mostCandidates: 500, growth: 1.001 };
  expect(await cheapestReads(reaches, (reads) => reads.candidates + 4 * reads.rerank, range)).toEqual({
    candidates: 80,
    rerank: 20,
  });
});
