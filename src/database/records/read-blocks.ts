import { Breather } from '../../breather.js';
import type { BlockStore } from '../../oram/block-store.js';

/** Blocks can be mostly padding, so a long read holds only this much of them at a time. */
const PIECE_BYTES = 4 * 2 ** 20;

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
  const breather = new Breather();
  for (let first = 0; first < addresses.length; first += pieceBlocks) {
    const piece = addresses.subarray(first, first + pieceBlocks);
    if (first > 0) await breather.breathe();
    await store.read(piece, blocks);
    for (let index = 0; index < piece.length; index++) results.push(map(first + index, blocks, index * blockBytes));
  }
  return results;
}

/** Calls to a store are served in order, so a long write is cut up to let searches in between. */
const BLOCKS_PER_CALL = 64;

/** Hands `call` the addresses and their rows a few at a time, with the position of the first. */
export async function inSmallCalls(
  addresses: Uint32Array,
  rows: Uint8Array,
  width: number,
  call: (addresses: Uint32Array, rows: Uint8Array, first: number) => Promise<void>,
): Promise<void> {
  const breather = new Breather();
  for (let first = 0; first < addresses.length; first += BLOCKS_PER_CALL) {
    const end = first + BLOCKS_PER_CALL;
    await call(addresses.subarray(first, end), rows.subarray(first * width, end * width), first);
    await breather.breathe();
  }
}
