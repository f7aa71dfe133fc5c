import type { ByteSink, ByteSource } from '../crypto/byte-stream.js';
import type { Random } from '../crypto/random.js';
import type { BlockAccess, Disk } from '../disk/disk.js';
import { discard, releaseFreedMemory } from '../disk/memory.js';
import { assert, OnyxError } from '../errors.js';
import { Mutex } from '../locks.js';
import { type BlockStore, NO_BLOCK } from './block-store.js';
import { type Call, CallQueue } from './call-queue.js';
import { ClientState } from './client-state.js';
import { Evictor } from './evict-path.js';
import { PathReader } from './read-path.js';
import { readState, writeState } from './seal.js';
import type { TreeShape } from './shape.js';
import { TreeFile } from './tree-file.js';

export interface TreeOptions {
  disk: Disk;
  path: string;
  shape: TreeShape;
  random: Random;
}

export interface OramCounters {
  /** These two count from the load, and survive a seal. */
  accesses: number;
  evictions: number;
  batches: number;
  earlyReshuffles: number;
  /** The most blocks that the stash and the cached levels have held between batches. It is secret: for tests only. */
  stashHighWater: number;
}

/**
 * Onyx-ORAM (Algorithm 2 of the paper), in batches. The first I/O error or failed tag poisons it, and every call from
 * then on fails with that error. `TreeLoader` makes a new one.
 */
export class Oram implements BlockStore {
  readonly shape: TreeShape;
  readonly blockBytes: number;
  private readonly reader: PathReader;
  private readonly evictor: Evictor;
  private readonly turns = new Mutex();
  /** The queue of the last turn, while new calls can still join it. */
  private openQueue: CallQueue | undefined;
  private closed = false;
  private batches = 0;
  private stashHighWater = 0;

  constructor(
    private readonly state: ClientState,
    private readonly file: TreeFile,
  ) {
    this.shape = state.shape;
    this.blockBytes = state.shape.blockBytes;
    // Reshuffles end before a batch's reads begin, so one buffer serves both.
    const buffer = file.allocate(state.shape.readBufferBytes);
    this.reader = new PathReader(state, buffer, file.access.alignmentBytes);
    this.evictor = new Evictor(state, file, buffer);
  }

  /** Resumes from `save`. Resuming twice from one seal links the accesses of the two runs: the caller prevents that. */
  static async restore({ disk, path, shape, random }: TreeOptions, source: ByteSource): Promise<Oram> {
    const state = new ClientState(shape, random);
    await readState(state, source);
    return new Oram(state, new TreeFile(await disk.openBlocks(path, 'write')));
  }

  get poisoned(): boolean {
    return this.file.poisoned;
  }

  get access(): BlockAccess {
    return this.file.access;
  }

  get counters(): OramCounters {
    const { accesses, evictions } = this.state;
    const { batches, stashHighWater } = this;
    return { accesses, evictions, batches, earlyReshuffles: this.evictor.earlyReshuffles, stashHighWater };
  }

  read(addresses: Uint32Array, into: Uint8Array): Promise<void> {
    return this.enqueue(addresses, into, false);
  }

  write(addresses: Uint32Array, blocks: Uint8Array): Promise<void> {
    return this.enqueue(addresses, blocks, true);
  }

  edit(addresses: Uint32Array, blocks: Uint8Array, change: (index: number) => void): Promise<void> {
    return this.enqueue(addresses, blocks, false, change);
  }

  /** Runs the evictions that are due, syncs the tree, and writes exactly `shape.sealBytes`. */
  async save(sink: ByteSink): Promise<void> {
    this.checkUsable();
    await this.inTurn(async () => {
      try {
        await this.evictor.evictDue();
        await this.file.sync();
      } catch (error) {
        throw this.file.poison(error);
      }
      await writeState(this.state, sink);
    });
  }

  /** Waits for earlier calls and their background I/O, and fails if the tree is poisoned. It makes no request. */
  settle(): Promise<void> {
    return this.inTurn(() => this.file.settle());
  }

  /** Lets earlier calls finish, and never fails. */
  close(): Promise<void> {
    this.closed = true;
    return this.inTurn(async () => {
      await this.file.close();
      this.state.metadata.keys.fill(0);
      discard(this.state.stash.bytes, this.reader.requests.buffer, ...this.evictor.buffers);
      releaseFreedMemory();
    });
  }

  private checkUsable(): void {
    this.file.check();
    if (this.closed) throw new OnyxError('CLOSED', 'The tree is closed.');
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    this.openQueue = undefined;
    return this.turns.run(work);
  }

  private enqueue(
    addresses: Uint32Array,
    blocks: Uint8Array,
    isWrite: boolean,
    change?: Call['change'],
  ): Promise<void> {
    return new Promise((resolve, reject) => {
      this.checkUsable();
      assert(blocks.length >= addresses.length * this.blockBytes, 'a call has a block for each address');
      for (let index = 0; index < addresses.length; index++) {
        assert(addresses[index] < this.shape.blocks || addresses[index] === NO_BLOCK, 'an address is in its tree');
      }
      if (addresses.length === 0) return resolve();
      if (!this.openQueue) {
        const queue = new CallQueue(this.blockBytes);
        void this.inTurn(() => this.drain(queue));
        this.openQueue = queue;
      }
      this.openQueue.add({ addresses, blocks, isWrite, change, resolve, reject });
    });
  }

  private async drain(queue: CallQueue): Promise<void> {
    try {
      while (!queue.empty) {
        // A tick follows all pending promises, so every caller that the last batch woke gets to join this one.
        await new Promise((resolve) => process.nextTick(resolve));
        await this.accessBatch(queue);
        queue.resolveServed();
      }
    } catch (error) {
      queue.rejectAll(this.file.poison(error));
    }
    if (this.openQueue === queue) this.openQueue = undefined;
  }

  /** Access of Algorithm 2. Evictions run one batch late, so that their CPU time hides behind that batch's reads. */
  private async accessBatch(queue: CallQueue): Promise<void> {
    const { state, reader, evictor } = this;
    queue.fill(reader);
    reader.choosePaths();
    for (let bucket = reader.findExhausted(); bucket; bucket = reader.findExhausted()) {
      await evictor.reshuffle(bucket.tier, bucket.leaf);
    }

    reader.chooseSlots();
    evictor.shield(reader);
    const reading = this.file.read(reader.requests);
    await evictor.fetchAhead(reader.count);
    await evictor.evictDue(reader);
    await reading;
    reader.openSlots();
    queue.serve(reader);
    reader.remap();
    state.accesses += reader.count;
    this.batches++;
    this.stashHighWater = Math.max(this.stashHighWater, state.stash.size);
  }
}
