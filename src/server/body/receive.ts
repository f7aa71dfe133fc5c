/**
 * Takes a request's body off the network. Its bytes count against the queue's limit as they arrive, whatever length was
 * declared, so a client holds no more room than it has filled. A client that stops sending loses that room too.
 */

import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { serverLimits } from '../options.js';
import { bodyTooLarge, malformed, Refusal } from '../refusal.js';

/** One buffer that doubles. A list of chunks would cost an object for each byte if they came one at a time. */
class GrowingBuffer {
  #bytes: Buffer = Buffer.alloc(0);
  #length = 0;

  append(chunk: Buffer, mostBytes: number): void {
    const needed = this.#length + chunk.length;
    if (needed > this.#bytes.length) {
      const larger = Buffer.allocUnsafe(Math.max(needed, Math.min(2 * this.#length, mostBytes)));
      this.#bytes.copy(larger, 0, 0, this.#length);
      this.#bytes = larger;
    }
    this.#length += chunk.copy(this.#bytes, this.#length);
  }

  get contents(): Buffer {
    return this.#bytes.subarray(0, this.#length);
  }
}

/** `hold` is told the bytes so far. It returns a refusal if there is no room for them, and then holds none. */
export function receiveBody(
  stream: IncomingMessage,
  maxBytes: number,
  hold: (bytes: number) => Refusal | undefined,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let body: GrowingBuffer | Refusal = new GrowingBuffer();
    let received = 0;
    const stall = setTimeout(() => {
      const before = received;
      // If it was this process that stood still, the bytes are waiting to be read in this very turn.
      setImmediate(() => received === before && end(stalled()));
    }, serverLimits.bodyStallMilliseconds);
    const onData = (chunk: Buffer): void => {
      stall.refresh();
      received += chunk.length;
      if (received > maxBytes) end(bodyTooLarge(maxBytes));
      // After a refusal the rest is read and dropped: a client that is cut off while sending never sees the reason.
      else if (body instanceof GrowingBuffer) body = hold(received) ?? body;
      if (body instanceof GrowingBuffer) body.append(chunk, maxBytes);
    };
    const end = (outcome: GrowingBuffer | Refusal): void => {
      clearTimeout(stall);
      stream.off('data', onData);
      if (outcome instanceof Refusal) reject(outcome);
      else resolve(outcome.contents);
      // The stream's listeners live until the reply is sent, and must not keep the bytes until then.
      body = new GrowingBuffer();
    };
    stream.on('data', onData);
    finished(stream, (error) => end(error ? malformed('the connection ended before the body did.') : body));
  });
}

function stalled(): Refusal {
  const seconds = serverLimits.bodyStallMilliseconds / 1000;
  return new Refusal('stalled', `The body is incomplete, and no more of it came for ${seconds} seconds.`);
}
