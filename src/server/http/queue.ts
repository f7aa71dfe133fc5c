/**
 * Bounds the requests that the server holds, and the bytes of their bodies. A request is known from its headers on, but
 * takes one of the places only once its body is whole, so clients that are slow to send cannot lock out the others.
 */

import { type ServerOptions, serverLimits } from '../options.js';
import { Refusal } from '../refusal.js';

export class RequestQueue {
  readonly #maxRequests: number;
  readonly #maxBytes: number;
  readonly #bytesByRequest = new Map<object, number>();
  readonly #placed = new Set<object>();
  #bytes = 0;
  #onEmpty: (() => void) | undefined;

  constructor({ maxQueue, maxBodyBytes }: ServerOptions) {
    this.#maxRequests = maxQueue;
    this.#maxBytes = maxBodyBytes * serverLimits.queuedBodies;
  }

  /** Requests that are arriving, waiting or running. */
  get length(): number {
    return this.#bytesByRequest.size;
  }

  /** Notes a request whose headers have come. If no place is free, it is refused before it sends a body in vain. */
  enter(request: object): void {
    this.#checkRoom();
    this.#bytesByRequest.set(request, 0);
  }

  /** Records how much of a body has come. If there is no room for that, the request holds nothing and is refused. */
  hold(request: object, bytes: number): Refusal | undefined {
    const held = this.#bytesByRequest.get(request);
    if (held === undefined) return undefined;
    const fits = this.#bytes - held + bytes <= this.#maxBytes;
    this.#bytesByRequest.set(request, fits ? bytes : 0);
    this.#bytes += (fits ? bytes : 0) - held;
    return fits ? undefined : busy(`${this.#maxBytes} bytes of bodies`);
  }

  /** Gives a place to a request that has entered and arrived whole, unless it has one. */
  place(request: object): void {
    if (this.#placed.has(request) || !this.#bytesByRequest.has(request)) return;
    this.#checkRoom();
    this.#placed.add(request);
  }

  /** Called when the work ends, not when the client goes: hanging up must not make room for more work. */
  leave(request: object): void {
    this.#bytes -= this.#bytesByRequest.get(request) ?? 0;
    this.#bytesByRequest.delete(request);
    this.#placed.delete(request);
    if (this.length === 0) this.#onEmpty?.();
  }

  emptied(): Promise<void> {
    return new Promise((resolve) => {
      this.#onEmpty = resolve;
      if (this.length === 0) resolve();
    });
  }

  #checkRoom(): void {
    if (this.#placed.size >= this.#maxRequests) throw busy(`${this.#maxRequests} requests (--max-queue)`);
  }
}

function busy(limit: string): Refusal {
  return new Refusal('busy', `The server already holds its limit of ${limit}. Try again shortly.`);
}
