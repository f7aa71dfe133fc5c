/**
 * The edges of a graph that DiskANN built, from either of its two layouts. Opening checks every edge. The edges are then
 * streamed from the file again each time that they are iterated.
 */
import { limits } from '../database/api/limits.js';
import { graphLayout } from './binary/detect-bare.js';
import { decodeNumbers } from './binary/numbers.js';
import { ByteReader } from './byte-reader.js';
import { openInput, readRange, type Seekable } from './input.js';
import { cutOff, figure, invalid, tooLarge } from './problems.js';
import type { Graph } from './types.js';

const sectorBytes = 4096;

/** Every node's edges, in batches. The last `frozen` nodes are DiskANN's own starting points, and no records. */
interface Stored {
  frozen: number;
  batches(): AsyncIterable<Uint32Array[]>;
}

/** Opens and checks a graph that DiskANN built: an in-memory index or a disk index. It needs no closing. */
export async function readGraph(path: string): Promise<Graph> {
  const file = await (await openInput(path)).seekable();
  const head = await file.read(0, Math.min(file.size, sectorBytes));
  const layout = graphLayout(head, file.size);
  if (!layout) {
    const wanted = 'Give the index that build_memory_index wrote, or the file that ends in _disk.index.';
    throw invalid(path, `it is not a DiskANN graph, or is cut off: its header does not give its size. ${wanted}`);
  }
  const stored = layout === 'memory' ? memoryIndex(path, file, head) : await diskIndex(path, file, head);
  const { nodes, degree } = await measure(path, stored);
  async function* edges(): AsyncGenerator<Uint32Array> {
    let node = 0;
    for await (const batch of stored.batches()) {
      for (const row of batch) {
        if (node++ < nodes) yield stored.frozen > 0 ? row.filter((neighbour) => neighbour < nodes) : row;
      }
    }
  }
  return { nodes, degree, [Symbol.asyncIterator]: edges };
}

async function measure(path: string, stored: Stored): Promise<{ nodes: number; degree: number }> {
  let nodes = 0;
  let degree = 0;
  const farthest = { from: 0, to: 0 };
  for await (const batch of stored.batches()) {
    for (const row of batch) {
      degree = Math.max(degree, row.length);
      for (const to of row) if (to > farthest.to) Object.assign(farthest, { from: nodes, to });
      nodes++;
    }
  }
  if (nodes <= stored.frozen) throw invalid(path, 'the graph has no nodes.');
  if (farthest.to >= nodes) {
    const cause = `it has an edge to node ${farthest.to}, but the graph has ${figure(nodes)} nodes. The file is damaged.`;
    throw invalid(`${path}, node ${farthest.from}`, cause);
  }
  return { nodes: nodes - stored.frozen, degree };
}

function checkDegree(path: string, node: number, degree: number): void {
  if (degree <= limits.degree) return;
  const cause = `it has ${figure(degree)} edges, and the limit is ${limits.degree}. Build the graph with a smaller R.`;
  throw tooLarge(`${path}, node ${node}`, cause);
}

/** A header of 24 bytes (size, degree, start, frozen nodes), then for each node a count and that many neighbours. */
function memoryIndex(path: string, file: Seekable, head: Buffer): Stored {
  async function* batches(): AsyncGenerator<Uint32Array[]> {
    const reader = new ByteReader(readRange(file, 24, file.size));
    let node = 0;
    for (let bytes = await reader.peek(2 ** 20); bytes.length > 0; bytes = await reader.peek(2 ** 20)) {
      const words = decodeNumbers(bytes.subarray(0, bytes.length & ~3), 'u4') as Uint32Array;
      const rows: Uint32Array[] = [];
      let at = 0;
      for (; at < words.length; at += 1 + words[at], node++) {
        checkDegree(path, node, words[at]);
        if (at + 1 + words[at] > words.length) break;
        rows.push(words.subarray(at + 1, at + 1 + words[at]));
      }
      if (at === 0) throw cutOff(`${path}, node ${node}`, 'it ends among the edges of this node');
      await reader.read(4 * at);
      yield rows;
    }
  }
  return { frozen: Number(head.readBigUInt64LE(16)), batches };
}

/** A sector of header, then nodes of one size (vector, count, neighbours) that cross no sector's end unless they must. */
async function diskIndex(path: string, file: Seekable, head: Buffer): Promise<Stored> {
  const [nodes, dimensions, , nodeBytes, perSector, frozen] = [0, 1, 2, 3, 4, 5].map((word) =>
    Number(head.readBigUInt64LE(8 + 8 * word)),
  );
  if (nodeBytes < 5 || nodeBytes > 2 ** 20 || perSector * nodeBytes > sectorBytes) {
    throw invalid(path, 'it is not a DiskANN graph, or its header is damaged.');
  }
  const perGroup = Math.max(1, perSector);
  const groupBytes = Math.ceil(nodeBytes / sectorBytes) * sectorBytes;
  const offsetOf = (node: number): number => Math.floor(node / perGroup) * groupBytes + (node % perGroup) * nodeBytes;
  if (sectorBytes + offsetOf(nodes - 1) + nodeBytes > file.size)
    throw cutOff(path, `its header promises ${figure(nodes)} nodes`);
  const step = perGroup * Math.ceil(2 ** 20 / groupBytes);
  const readNodes = async (first: number): Promise<Buffer[]> => {
    const count = Math.min(step, nodes - first);
    const bytes = await file.read(sectorBytes + offsetOf(first), offsetOf(count - 1) + nodeBytes);
    return Array.from({ length: count }, (_, node) => bytes.subarray(offsetOf(node), offsetOf(node) + nodeBytes));
  };

  // The header leaves out the vectors' type, so take the width after which the first nodes hold sound edge lists.
  const sample = nodes > 0 ? await readNodes(0) : [];
  const vectorBytes = [4, 2, 1].map((width) => width * dimensions).find((bytes) => holdEdges(sample, bytes, nodes));
  async function* batches(): AsyncGenerator<Uint32Array[]> {
    for (let first = 0; first < nodes; first += step) {
      yield (await readNodes(first)).map((node, index) => {
        const edges = vectorBytes === undefined ? undefined : edgesOf(node, vectorBytes);
        if (!edges) throw invalid(`${path}, node ${first + index}`, 'its edges cannot be found. The file is damaged.');
        checkDegree(path, first + index, edges.length);
        return edges;
      });
    }
  }
  return { frozen, batches };
}

function edgesOf(node: Buffer, vectorBytes: number): Uint32Array | undefined {
  if (vectorBytes + 4 > node.length) return undefined;
  const end = vectorBytes + 4 + 4 * node.readUInt32LE(vectorBytes);
  return end > node.length ? undefined : (decodeNumbers(node.subarray(vectorBytes + 4, end), 'u4') as Uint32Array);
}

function holdEdges(sample: Buffer[], vectorBytes: number, nodes: number): boolean {
  const sound = sample.filter((node) => {
    const edges = edgesOf(node, vectorBytes);
    return edges !== undefined && edges.length > 0 && edges.every((neighbour) => neighbour < nodes);
  });
  return sound.length > 0.9 * sample.length;
}
