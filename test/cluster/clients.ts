import { setTimeout as sleep } from 'node:timers/promises';
import { randomVector, seededRandom } from '../support/fixtures.js';
import type { Call } from './history.js';
import type { Node } from './nodes.js';

export const POINTS = '/collections/c/points';
export const DIMENSIONS = 32;
/** The ids below this are overwritten by all. Each write also adds a point of its own, so that none can be lost unseen. */
const SHARED_IDS = 24;

const now = () => performance.now();

/** Clients that write and read through any server, and one for each server that only searches. They record it all. */
export class Clients {
  readonly writes: Call[] = [];
  readonly reads: Call[] = [];
  readonly acknowledged: { start: number; end: number }[] = [];
  readonly searches: { milliseconds: number; status: number | undefined }[] = [];
  readonly statuses = new Set<number>();
  staleReads = 0;
  private nextId = SHARED_IDS;
  private isOver = false;
  private readonly running: Promise<void>[];

  constructor(
    private readonly nodes: Node[],
    count: number,
    private readonly pauseMs: number,
  ) {
    this.running = [
      ...Array.from({ length: count }, (_, number) => this.keepWriting(seededRandom(`client ${number}`))),
      ...nodes.map((node, number) => this.keepSearching(node, seededRandom(`searcher ${number}`))),
    ];
  }

  async stop() {
    this.isOver = true;
    await Promise.all(this.running);
  }

  /** Waits for the answer to a write that began after `moment`, and returns how long after it that came. */
  async nextAcknowledged(moment: number) {
    for (;;) {
      const first = this.acknowledged.find(({ start }) => start > moment);
      if (first) return first.end - moment;
      if (now() - moment > 60_000) throw new Error('No write has been acknowledged for a minute.');
      await sleep(20);
    }
  }

  /** Reads every id that was ever written. */
  async readAll(node: Node) {
    for (let first = 0; first < this.nextId; first += 2000) {
      const ids = Array.from({ length: Math.min(2000, this.nextId - first) }, (_, index) => first + index);
      if (!(await this.read(node, ids, '?consistency=all'))) throw new Error(`${node.url} cannot be read.`);
    }
  }

  async write(node: Node, random) {
    const [own, shared] = [this.nextId++, random.below(SHARED_IDS)];
    const point = (id) => ({ id, vector: [...randomVector(random, DIMENSIONS)], payload: { value: `v${own}` } });
    const start = now();
    const reply = await node.call('PUT', POINTS, { points: [own, shared].map(point) }).catch(() => undefined);
    const end = reply?.status === 200 ? now() : Number.POSITIVE_INFINITY;
    for (const id of [own, shared]) this.writes.push({ key: String(id), value: `v${own}`, start, end });
    if (reply) this.statuses.add(reply.status);
    if (reply?.status === 200) this.acknowledged.push({ start, end });
    return [own, shared];
  }

  private async read(node: Node, ids: number[], query = '') {
    const start = now();
    const reply = await node.call('POST', POINTS + query, { ids, with_payload: true }).catch(() => undefined);
    if (reply?.status !== 200) return false;
    if (reply.headers['onyx-stale']) return ++this.staleReads > 0;
    const values = new Map(reply.result.map(({ id, payload }) => [id, payload.value]));
    for (const id of ids) this.reads.push({ key: String(id), value: values.get(id), start, end: now() });
    return true;
  }

  private async keepWriting(random) {
    const anyNode = () => {
      const up = this.nodes.filter(({ isUp }) => isUp);
      return up[random.below(up.length)];
    };
    while (!this.isOver) {
      await this.read(anyNode(), await this.write(anyNode(), random));
      await sleep(random.below(2 * this.pauseMs + 1));
    }
  }

  /** A search counts unless its own server was killed or paused meanwhile. */
  private async keepSearching(node: Node, random) {
    while (!this.isOver) {
      await sleep(50);
      if (!node.isUp) continue;
      const [start, faults] = [now(), node.faults];
      const body = { query: [...randomVector(random, DIMENSIONS)], limit: 3 };
      const reply = await node.call('POST', `${POINTS}/query`, body).catch(() => undefined);
      if (node.faults === faults) this.searches.push({ milliseconds: now() - start, status: reply?.status });
    }
  }
}
