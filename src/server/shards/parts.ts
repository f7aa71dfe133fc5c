/**
 * The parts of one collection, one on each shard, for the length of one request. Every call goes to all of them, in
 * messages of one size. That size is worked out from the whole batch before it is dealt, so it cannot show how it fell.
 */

import type { CollectionInfo, Settings } from '../../index.js';
import { sum } from '../../sum.js';
import { jsonBytes, type Message, type Row, rowBytes, rowHeaderBytes, rungOf } from '../calls/message.js';
import type { CallName, Description, Part } from '../calls/protocol.js';
import type { Connection, Outgoing } from '../client/connection.js';
import { RemoteSession } from '../client/remote-session.js';
import { unusedRoomIn } from '../query/found-filters.js';
import type { Placement } from './placement.js';
import { allAnswers } from './shard.js';

/** For the frame, the call's name, the part, the session, and the few numbers that differ between shards. */
const spareBytes = 512;
/** The server pads its own lists of ids with others, of other lengths. None of Qdrant's is longer than this. */
const leastRowBytes = rowHeaderBytes + 64;

/** The most that any `size` of these rows take. */
export function mostBytesOf(rows: Row[], size: number = rows.length): number {
  const sizes = rows.map((row) => Math.max(leastRowBytes, rowBytes(row))).sort((one, other) => other - one);
  return sum(sizes.slice(0, size));
}

export function paddedBytes(head: object, rowsBytes: number): number {
  return rungOf(spareBytes + jsonBytes(head).length + unusedRoomIn(head) + rowsBytes);
}

export interface Request {
  head: Outgoing['head'];
  /** The same for all shards. */
  rows?: Row[];
  /** What differs between shards, and the most that those rows can take. */
  own?: { parts: Partial<Message>[]; bytes: number };
}

export interface PartsOptions {
  name: string;
  shards: Connection[];
  key: string;
  placement: Placement;
  descriptions: Description[];
  /** The first shard's, without its part. */
  settings: Settings;
}

export class Parts {
  readonly name: string;
  readonly placement: Placement;
  readonly settings: Settings;
  readonly infos: CollectionInfo[];
  readonly #shards: Connection[];
  readonly #key: string;
  #locks: RemoteSession[] | undefined;

  constructor({ name, shards, key, placement, descriptions, settings }: PartsOptions) {
    this.name = name;
    this.placement = placement;
    this.settings = settings;
    this.infos = descriptions.map(({ info }) => info);
    this.#shards = shards;
    this.#key = key;
  }

  get count(): number {
    return this.#shards.length;
  }

  partAt(index: number): Part {
    return { key: this.#key, index, count: this.count };
  }

  all<Head = object>({ head, rows = [], own }: Request): Promise<Message<Head>[]> {
    const totalBytes = paddedBytes(head, own?.bytes ?? mostBytesOf(rows));
    return allAnswers(
      this.#shards.map((shard, index) => {
        const part = own?.parts[index];
        const outgoing = this.#outgoing(index, { ...head, ...part?.head });
        return shard.call<Head>({ ...outgoing, rows: part?.rows ?? rows, totalBytes });
      }),
    );
  }

  /** For a call that names no id. */
  one<Head = object>(index: number, head: Outgoing['head']): Promise<Message<Head>> {
    return this.#shards[index].call(this.#outgoing(index, head));
  }

  stream(index: number, call: CallName): AsyncGenerator<Message, void> {
    return this.#shards[index].stream(this.#outgoing(index, { call }));
  }

  /** Starts a session on each of the first `count` shards. They go in order, so two routers never wait for each other. */
  async inSessions<Result>(
    call: CallName,
    work: (sessions: RemoteSession[]) => Promise<Result>,
    count: number = this.count,
  ): Promise<Result> {
    const sessions: RemoteSession[] = [];
    try {
      for (const [index, shard] of this.#shards.slice(0, count).entries()) {
        sessions.push(await RemoteSession.start(shard, this.#outgoing(index, { call })));
      }
      return await work(sessions);
    } finally {
      await Promise.all(sessions.map((session) => session.end()));
    }
  }

  /** Runs work with no other write in between, through this router or any other. */
  alone<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.inSessions('holdWrites', (locks) => {
      this.#locks = locks;
      return work().finally(() => {
        this.#locks = undefined;
      });
    });
  }

  #outgoing(index: number, head: Outgoing['head']): Outgoing {
    const session = this.#locks?.[index].id;
    return {
      name: this.name,
      head: { ...head, isPadded: true, part: this.partAt(index), session },
      totalBytes: paddedBytes(head, 0),
      // What is read under a lock must come from the writer, which holds it.
      access: session === undefined ? undefined : 'manage',
    };
  }
}
