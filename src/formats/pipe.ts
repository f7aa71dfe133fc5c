/**
 * Bytes that come when their sender pleases, and may never come. A generator cannot be ended while it waits, so without
 * this a stalled sender would hold up `close` and an abort for ever.
 */
import { constants, open } from 'node:fs';
import { Socket } from 'node:net';
import { promisify } from 'node:util';
import { untilAborted } from '../abortable.js';
import { OnyxError } from '../errors.js';

export class Pipe implements AsyncIterable<Uint8Array> {
  readonly #stream: AsyncIterable<Uint8Array>;
  readonly #signal: AbortSignal | undefined;
  readonly #ended = new AbortController();

  /** `destroy` is for a stream that we opened. A caller's is only asked to end: it may be a request that awaits a reply. */
  constructor(stream: AsyncIterable<Uint8Array>, signal: AbortSignal | undefined, destroy?: () => void) {
    if (destroy) this.#ended.signal.addEventListener('abort', destroy);
    this.#stream = stream;
    this.#signal = signal;
    if (signal?.aborted) this.end();
    else signal?.addEventListener('abort', this.end);
  }

  [Symbol.asyncIterator](): AsyncIterator<Uint8Array> {
    return untilAborted(this.#stream, this.#ended.signal);
  }

  /** Makes a read that waits fail at once. It must fail, or what came so far would pass for the whole. */
  readonly end = (): void => {
    this.#signal?.removeEventListener('abort', this.end);
    this.#ended.abort(closedReader());
  };
}

export function closedReader(): OnyxError {
  return new OnyxError('CLOSED', 'This reader is closed. Open the files again.');
}

/** Read as a file, a named pipe would block one of Node's threads, which nothing can interrupt. A socket only polls. */
export async function openNamedPipe(path: string): Promise<Socket> {
  const fd = await promisify(open)(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return new Socket({ fd, readable: true, writable: false });
}
