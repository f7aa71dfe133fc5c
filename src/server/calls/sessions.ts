/**
 * Work that spans several calls: an import, or a router's lock. A session ends when its caller says so or falls silent,
 * and a call that names one which has ended is refused. So a caller that was paused cannot go on as if it still held it.
 */

import { randomBytes } from 'node:crypto';
import type { SharedState } from '../collections/shared-state.js';
import { Refusal } from '../refusal.js';

export class Session {
  readonly id = randomBytes(16).toString('hex');
  /** The name in the path of the call that began it. A token for another collection cannot use it. */
  readonly name: string;
  readonly ended: Promise<void>;
  /** Set for a lock. Shared state is kept only while something refers to it, and the lock is part of it. */
  locked?: SharedState;
  /** Set for an import. */
  import?: { feed(bytes: Buffer): Promise<void>; finish(): Promise<number> };
  readonly #controller = new AbortController();
  readonly #silence: NodeJS.Timeout;
  #calls = 0;

  constructor(name: string, silenceMilliseconds: number) {
    this.name = name;
    this.ended = new Promise((resolve) => this.signal.addEventListener('abort', () => resolve()));
    this.#silence = setTimeout(() => this.#calls === 0 && this.end(), silenceMilliseconds).unref();
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** The session cannot lapse during a call. */
  async use<Result>(work: () => Promise<Result>): Promise<Result> {
    this.#calls++;
    try {
      return await work();
    } finally {
      this.#calls--;
      if (!this.signal.aborted) this.#silence.refresh();
    }
  }

  end(): void {
    clearTimeout(this.#silence);
    this.#controller.abort(lapsed());
  }
}

function lapsed(): Refusal {
  return new Refusal(
    'busy',
    'The import or the lock has ended, since its caller fell silent or the server stopped. Try again.',
  );
}

export class Sessions {
  readonly #open = new Map<string, Session>();

  /** Starts `work`, and returns once that has called `begin`. The work goes on until the session ends. */
  async start(
    name: string,
    silenceMilliseconds: number,
    work: (session: Session, begin: () => void) => Promise<unknown>,
  ): Promise<Session> {
    const session = new Session(name, silenceMilliseconds);
    this.#open.set(session.id, session);
    session.ended.then(() => this.#open.delete(session.id));
    try {
      await session.use(() => new Promise<void>((begin, fail) => work(session, begin).catch(fail)));
      return session;
    } catch (error) {
      session.end();
      throw error;
    }
  }

  find(id: string | undefined, name: string): Session {
    const session = this.#open.get(id as string);
    if (session?.name !== name || session.signal.aborted) throw lapsed();
    return session;
  }

  /** The database cannot close while an import waits for more records. */
  endAll(): void {
    for (const session of this.#open.values()) session.end();
  }
}
