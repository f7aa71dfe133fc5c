import type { BlockStore } from '../../oram/block-store.js';

/** Blocks can be mostly padding, so a long read holds only this much of them at a time. */
const PIECE_BYTES = 16 * 2 ** 20;

/** Reads one block for each address, and turns each into a result. `start` is where the block begins in `blocks`. */
export async function mapBlocks<Result>(
  store: BlockStore,
  addresses: Uint32Array,
  map: (index: number, blocks: Buffer, start: number) => Result,
): Promise<Result[]> {
  const { blockBytes } = store;
  const pieceBlocks = Math.ceil(PIECE_BYTES / blockBytes);
  const blocks = Buffer.alloc(Math.min(pieceBlocks, addresses.length) * blockBytes);
  const results: Result[] = [];
  for (let first = 0; first < addresses.length; first += pieceBlocks) {
    const piece = addresses.subarray(first, first + pieceBlocks);
    await store.read(piece, blocks);
    for (let index = 0; index < piece.length; index++) results.push(map(first + index, blocks, index * blockBytes));
  }
  return results;
}
