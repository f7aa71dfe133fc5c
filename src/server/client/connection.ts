/**
 * Makes calls to one server. It uses Node's own client and not `fetch`, which gives up on a reply after five minutes and
 * would rewrite a collection named `..` out of the path.
 */

import { Agent, type ClientRequest, type IncomingMessage, request } from 'node:http';
import { Agent as SecureAgent } from 'node:https';
import { Readable } from 'node:stream';
import { type ErrorCode, limits, OnyxError } from '../../index.js';
import {
  encode,
  evenChunks,
  type Message,
  messageType,
  type Row,
  readMessages,
  withPadding,
} from '../calls/message.js';
import {
  accessByCall,
  type CallAccess,
  type CallHead,
  pathOfCall,
  pathOfExport,
  type ReplyHead,
} from '../calls/protocol.js';
import { insistingQuery, staleHeader } from '../replication/consistency.js';
import { isReplyTo } from './reply-checks.js';

export interface ConnectionOptions {
  url: string;
  apiKey: string | undefined;
  /** How long the server may send nothing. One that is at work sends a pulse. */
  silenceMilliseconds: number;
  /** The error for a server that cannot be used. `reason` follows its name in a sentence. */
  unusable(reason: string): Error;
  /** Set if the call that is being made may be answered by a replica that is behind. It is told when one was. */
  staleness?(): { onStale(): void } | undefined;
}

export interface Outgoing {
  /** The collection. */
  name: string;
  head: CallHead & Record<string, unknown>;
  rows?: Row[];
  /** The size to pad the message to. */
  totalBytes?: number;
  /** More access than the call needs. A replica passes such a call on to its writer. */
  access?: CallAccess;
}

const longestEncodedName = 3 * limits.nameBytes;
const mostReplyBytes = 2 ** 32 - 1;
const mostEnvelopeBytes = 65_536;

export class Connection {
  readonly #options: ConnectionOptions;
  readonly #base: URL;
  readonly #agent: Agent;

  constructor(options: ConnectionOptions) {
    this.#options = options;
    this.#base = new URL(options.url);
    // Idle connections end well before the server would end them, so that none is cut just as it is used.
    this.#agent = new (this.#base.protocol === 'https:' ? SecureAgent : Agent)({ keepAlive: true, timeout: 30_000 });
  }

  async call<Head = object>(outgoing: Outgoing): Promise<Message<Head>> {
    let reply: Message<Head> | undefined;
    for await (const message of this.stream<Head>(outgoing)) reply = message;
    if (!reply) throw this.#options.unusable('sent an empty reply');
    return reply;
  }

  /** For a call whose reply is many messages. */
  async *stream<Head = object>(outgoing: Outgoing): AsyncGenerator<Message<Head>, void> {
    const response = await this.#post(outgoing);
    let failure: ReplyHead['error'];
    let isUnderstood = true;
    try {
      for await (const message of readMessages(response, mostReplyBytes)) {
        isUnderstood = isReplyTo(outgoing.head, outgoing.rows?.length ?? 0, message);
        if (!isUnderstood) break;
        failure ??= (message.head as ReplyHead).error;
        if (!failure) yield message as Message<Head>;
      }
    } catch (cause) {
      throw this.#unreachable(cause);
    }
    if (!isUnderstood) throw this.#options.unusable('answered, and not as this version of onyx serve does');
    if (failure) throw new OnyxError(failure.code, failure.message);
  }

  /** Whether the server's `/readyz` answers 200. */
  async isReady(): Promise<boolean> {
    const response = await this.#send('GET', '/readyz', {}, (sending) => sending.end()).catch(() => undefined);
    response?.on('error', () => undefined).resume();
    return response?.statusCode === 200;
  }

  close(): void {
    this.#agent.destroy();
  }

  async #post({ name, head, rows = [], totalBytes, access }: Outgoing): Promise<IncomingMessage> {
    const encoded = encode({ head, rows });
    const encodedName = encodeName(name);
    const length = Math.max(encoded.length, totalBytes ?? 0);
    const headers = {
      'content-type': messageType,
      'content-length': length,
      // Collections' names are hidden, and so are their lengths.
      'onyx-padding': '0'.repeat(1 + longestEncodedName - encodedName.length),
      ...(this.#options.apiKey && { 'api-key': this.#options.apiKey }),
    };
    const isExport = head.call === 'export';
    // An export that lacks records is of no use, however it is marked.
    const staleness = isExport ? undefined : this.#options.staleness?.();
    const route = isExport ? pathOfExport(encodedName) : pathOfCall(access ?? accessByCall[head.call], encodedName);
    const path = staleness ? route : route + insistingQuery;
    const body = Readable.from(evenChunks(withPadding(encoded, length)));
    const response = await this.#send('POST', path, headers, (sending) => body.pipe(sending));
    if (response.headers[staleHeader]) staleness?.onStale();
    if (response.statusCode === 200 && response.headers['content-type'] === messageType) return response;
    throw await this.#refusalIn(response);
  }

  #send(
    method: string,
    path: string,
    headers: object,
    write: (sending: ClientRequest) => void,
  ): Promise<IncomingMessage> {
    const { silenceMilliseconds: timeout } = this.#options;
    const options = { method, path: this.#base.pathname.replace(/\/$/, '') + path, headers: { ...headers } };
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const sending = request(this.#base, { ...options, agent: this.#agent, timeout }, (arrived) => {
        response = arrived;
        resolve(arrived);
      });
      sending.on('error', (cause) => reject(this.#unreachable(cause)));
      sending.on('timeout', () => {
        // If bytes are waiting, it is our own reader that is slow.
        if (response?.readableLength) response.socket?.setTimeout(timeout);
        else (response ?? sending).destroy(Object.assign(new Error(), { code: `silent for ${timeout / 1000} s` }));
      });
      write(sending);
    });
  }

  #unreachable(cause: unknown): Error {
    return this.#options.unusable(`cannot be reached (${(cause as NodeJS.ErrnoException).code ?? 'no reply'})`);
  }

  async #refusalIn(response: IncomingMessage): Promise<Error> {
    const { error, code } = await statusIn(response);
    if (error === undefined || code === undefined || error.startsWith('Not found: there is no route')) {
      return this.#options.unusable(`answered ${response.statusCode}, and not as this version of onyx serve does`);
    }
    const isAboutAccess = response.statusCode === 401 || response.statusCode === 403;
    return isAboutAccess ? this.#options.unusable(`refuses access (${error})`) : new OnyxError(code, error);
  }
}

export function isCollectionName(name: string): boolean {
  return name !== '' && name.isWellFormed() && Buffer.byteLength(name) <= limits.nameBytes;
}

function encodeName(name: string): string {
  if (isCollectionName(name)) return encodeURIComponent(name);
  throw new OnyxError('INVALID_ARGUMENT', `A collection's name takes 1 to ${limits.nameBytes} bytes of text.`);
}

async function statusIn(response: IncomingMessage): Promise<{ error?: string; code?: ErrorCode }> {
  try {
    let text = '';
    for await (const chunk of response.setEncoding('utf8')) {
      text += chunk;
      if (text.length > mostEnvelopeBytes) break;
    }
    const { error, code } = JSON.parse(text).status;
    return typeof error === 'string' ? { error, code } : {};
  } catch {
    return {};
  }
}
