/**
 * The caller's side of a session, which it keeps alive until it ends it.
 */

import { encode, evenChunks, type Message, withPadding } from '../calls/message.js';
import { type CallName, pulseMilliseconds } from '../calls/protocol.js';
import type { Connection, Outgoing } from './connection.js';

export class RemoteSession {
  readonly id: string;
  readonly #connection: Connection;
  readonly #name: string;
  readonly #pulse: NodeJS.Timeout;

  private constructor(connection: Connection, name: string, id: string) {
    this.id = id;
    this.#connection = connection;
    this.#name = name;
    // If this fails, so does the next call, which reports it.
    this.#pulse = setInterval(() => this.#call('renew').catch(() => undefined), pulseMilliseconds).unref();
  }

  static async start(connection: Connection, outgoing: Outgoing): Promise<RemoteSession> {
    const { head } = await connection.call<{ session: string }>(outgoing);
    return new RemoteSession(connection, outgoing.name, head.session);
  }

  /** Adds records to an import. They go a chunk in each call, so no limit on a request's size or time bounds them. */
  async feed(message: Message, totalBytes?: number): Promise<void> {
    for await (const body of evenChunks(withPadding(encode(message), totalBytes))) {
      await this.#call('feedImport', { rows: [{ body }] });
    }
  }

  /** Commits an import, and returns how many rows it read. With `isPadded`, the reply's size does not show a refusal. */
  async finish(isPadded: boolean): Promise<number> {
    const head = { call: 'finishImport', session: this.id, isPadded } as const;
    return (await this.#call<{ count: number }>('finishImport', { head })).head.count;
  }

  /** Frees a lock, or abandons an import that has not been committed. If the server does not hear, the session lapses. */
  async end(): Promise<void> {
    clearInterval(this.#pulse);
    await this.#call('end').catch(() => undefined);
  }

  #call<Head>(call: CallName, more?: Partial<Outgoing>): Promise<Message<Head>> {
    return this.#connection.call({ name: this.#name, head: { call, session: this.id }, ...more });
  }
}
