import { deepStrictEqual, ok, strictEqual } from 'node:assert/strict';
import { createHash } from 'node:crypto';
import type { Sample } from './sample.js';
import type { ServerProcess } from './server-process.js';

/** `row` says which of the sample's vectors the point has, so any answer can be checked, whoever owns the point. */
export interface Payload {
  owner: number;
  row: number;
  version: number;
  note: string;
}

interface Point {
  id: number;
  score: number;
  payload: Payload;
  vector: number[];
}

export const collectionName = 'soak';
const path = `/collections/${collectionName}/points`;
const idsPerClient = 32;
const k = 10;

/** Uneven text that compresses little: mostly a few hundred bytes, and now and then longer than a page. */
export function noteOf(row: number): string {
  const outputLength = row % 50 === 0 ? 3000 : 50 + (row % 400);
  return createHash('shake128', { outputLength }).update(`${row}`).digest('base64');
}

/** One client. It alone writes its ids, so it knows what each answer about them must be. */
export class SoakClient {
  readonly owner: number;
  /** What the server has acknowledged. */
  readonly stored = new Map<number, Payload>();
  readonly #server: ServerProcess;
  readonly #sample: Sample;
  readonly #filter: object;
  #state: number;
  #version = 0;

  constructor(owner: number, server: ServerProcess, sample: Sample) {
    this.owner = owner;
    this.#server = server;
    this.#sample = sample;
    this.#filter = { must: [{ key: 'owner', match: { value: owner } }] };
    this.#state = 7919 * (owner + 1);
  }

  /** Makes one request and checks its answer. A wrong answer or a refusal throws. */
  async step(): Promise<'read' | 'write'> {
    const roll = this.#below(100);
    if (roll < 20) await this.#upsert();
    else if (roll < 25) await this.#setPayload();
    else if (roll < 30) await this.#delete();
    else if (roll < 45) await this.#retrieve();
    else if (roll < 50) await this.#scroll();
    else if (roll < 70) await this.#searchOwn();
    else await this.#search(undefined, k);
    return roll < 30 ? 'write' : 'read';
  }

  /** The Park-Miller generator, seeded by the owner's number. */
  #below(bound: number): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return Math.floor((this.#state / 2_147_483_647) * bound);
  }

  #anyId(): number {
    return this.#sample.count + this.owner * idsPerClient + this.#below(idsPerClient);
  }

  async #upsert(): Promise<void> {
    const id = this.#anyId();
    const row = this.#below(this.#sample.count);
    const payload = { owner: this.owner, row, version: ++this.#version, note: noteOf(row) };
    await this.#server.call('PUT', path, {
      points: [{ id, vector: Array.from(this.#sample.row(payload.row)), payload }],
    });
    this.stored.set(id, payload);
  }

  async #setPayload(): Promise<void> {
    if (this.stored.size === 0) return this.#upsert();
    const [id, payload] = [...this.stored][this.#below(this.stored.size)];
    const version = ++this.#version;
    await this.#server.call('POST', `${path}/payload`, { points: [id], payload: { version } });
    this.stored.set(id, { ...payload, version });
  }

  async #delete(): Promise<void> {
    const id = this.#anyId();
    await this.#server.call('POST', `${path}/delete`, { points: [id] });
    this.stored.delete(id);
  }

  async #retrieve(): Promise<void> {
    const id = this.#anyId();
    const [point] = await this.#server.call<Point[]>('POST', path, { ids: [id], with_vector: true });
    deepStrictEqual(point?.payload, this.stored.get(id));
    if (point) deepStrictEqual(Float32Array.from(point.vector), this.#sample.row(point.payload.row));
  }

  async #scroll(): Promise<void> {
    const request = { filter: this.#filter, limit: idsPerClient };
    const { points } = await this.#server.call<{ points: Point[] }>('POST', `${path}/scroll`, request);
    deepStrictEqual(new Map(points.map(({ id, payload }) => [id, payload])), this.stored);
  }

  async #searchOwn(): Promise<void> {
    for (const { payload } of await this.#search(this.#filter, Math.min(k, this.stored.size))) {
      strictEqual(payload.owner, this.owner);
    }
  }

  /** The search is approximate, so a miss is not wrong; a short answer, a false score, a stale or dead point is. */
  async #search(filter: object | undefined, expectedHits: number): Promise<Point[]> {
    const query = this.#sample.row(this.#below(this.#sample.count));
    const request = { query: Array.from(query), filter, limit: k, with_payload: true };
    const { points } = await this.#server.call<{ points: Point[] }>('POST', `${path}/query`, request);
    strictEqual(points.length, expectedHits);
    strictEqual(new Set(points.map(({ id }) => id)).size, expectedHits);
    for (const [rank, { id, score, payload }] of points.entries()) {
      const distance = Math.hypot(...this.#sample.row(payload.row).map((value, index) => value - query[index]));
      ok(Math.abs(score - distance) <= 1e-4 * (1 + distance), `point ${id} scored ${score}, not ${distance}`);
      ok(rank === 0 || points[rank - 1].score <= score, 'the hits are out of order');
      if (id < this.#sample.count) strictEqual(payload.row, id);
      strictEqual(payload.note, noteOf(payload.row));
      if (payload.owner === this.owner) deepStrictEqual(payload, this.stored.get(id));
    }
    return points;
  }
}
