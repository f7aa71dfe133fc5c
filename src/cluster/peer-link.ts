// How one server passes a request to another. The host carries these messages, so they are encrypted and padded.
//
// The link is TLS with a pre-shared key, which is derived from the master key. So only those who could open the database
// can speak or listen, nothing can be replayed, and there are no certificates to issue.
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import type { TlsOptions } from 'node:tls';
import { OnyxError } from '../errors.js';
import { isAnyObject } from '../json-checks.js';

/** Under TLS 1.3 a server may ignore the shared key and show a certificate. With this one suite it cannot. */
const SUITE: TlsOptions = { ciphers: 'ECDHE-PSK-CHACHA20-POLY1305', minVersion: 'TLSv1.2', maxVersion: 'TLSv1.2' };
const LENGTHS_BYTES = 8;
/** Any refusal fits, and so does the success of any single write. */
export const LEAST_MESSAGE_BYTES = 16_384;
/** The client lets go of an idle connection long before the server does, so that no request meets one that is closing. */
const IDLE_MS = 30_000;

export interface Message<Head> {
  head: Head;
  body: Buffer;
  /** It is padded to this size, or to the next power of two that holds it. */
  leastBytes?: number;
}

export function pack({ head, body, leastBytes = LEAST_MESSAGE_BYTES }: Message<unknown>): Buffer {
  const json = Buffer.from(JSON.stringify(head));
  let bytes = leastBytes;
  while (bytes < LENGTHS_BYTES + json.length + body.length) bytes *= 2;
  const packed = Buffer.alloc(bytes);
  packed.writeUInt32LE(json.length, 0);
  packed.writeUInt32LE(body.length, 4);
  packed.set(json, LENGTHS_BYTES);
  packed.set(body, LENGTHS_BYTES + json.length);
  return packed;
}

async function receive<Head>(stream: IncomingMessage): Promise<Message<Head>> {
  return unpack(Buffer.concat(await stream.toArray()));
}

export function unpack<Head>(packed: Buffer): Message<Head> {
  try {
    const bodyStart = LENGTHS_BYTES + packed.readUInt32LE(0);
    const bodyEnd = bodyStart + packed.readUInt32LE(4);
    const head = JSON.parse(packed.toString('utf8', LENGTHS_BYTES, bodyStart));
    if (bodyEnd <= packed.length && isAnyObject(head)) return { head, body: packed.subarray(bodyStart, bodyEnd) };
  } catch {
    // The parser's own error would quote the request.
  }
  throw new OnyxError('IO', "A peer's message is cut short, or is not one that this version of Onyx sends.");
}

export class PeerListener<Asked, Answered> {
  private readonly server: Server;

  constructor(key: () => Buffer, answer: (message: Message<Asked>) => Promise<Message<Answered>>) {
    const respond = async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
      outgoing.end(pack(await answer(await receive(incoming))));
    };
    this.server = createServer({ ...SUITE, pskCallback: key, keepAliveTimeout: 4 * IDLE_MS }, (incoming, outgoing) =>
      respond(incoming, outgoing).catch(() => outgoing.destroy()),
    );
  }

  /** Returns the port. */
  async listen(host: string, port: number): Promise<number> {
    try {
      await once(this.server.listen(port, host), 'listening');
    } catch (cause) {
      const { code } = cause as NodeJS.ErrnoException;
      throw new OnyxError('IO', `Cannot listen on ${host}, port ${port} (${code}). Choose another --peer-port.`, {
        cause,
      });
    }
    return (this.server.address() as AddressInfo).port;
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }
}

/** A request that failed. Unless `wasSent`, the other side has certainly not acted on it. */
export class PeerFailure extends Error {
  constructor(
    readonly wasSent: boolean,
    cause: unknown,
  ) {
    super('A peer did not answer.', { cause });
  }
}

/** The connections to one other server. */
export class Peer {
  private readonly agent: Agent;
  private isClosed = false;

  constructor(
    private readonly address: { host: string; port: number },
    key: () => Buffer,
  ) {
    this.agent = new Agent({
      ...SUITE,
      pskCallback: () => ({ psk: key(), identity: 'onyx' }),
      // The shared key proves who the server is, and it has no certificate with a name to check.
      checkServerIdentity: () => undefined,
      keepAlive: true,
      timeout: IDLE_MS,
      maxCachedSessions: 0,
    });
  }

  async send<Answered>(message: Message<unknown>): Promise<Message<Answered>> {
    if (this.isClosed) throw new PeerFailure(false, undefined);
    let wasSent = false;
    const markSent = (): void => {
      wasSent = true;
    };
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        const outgoing = request({ ...this.address, method: 'POST', agent: this.agent }, resolve);
        outgoing.on('socket', (socket) => (outgoing.reusedSocket ? markSent() : socket.once('secure', markSent)));
        outgoing.on('error', reject).end(pack(message));
      });
      return await receive(response);
    } catch (cause) {
      throw new PeerFailure(wasSent, cause);
    }
  }

  /** Requests in flight fail. */
  close(): void {
    this.isClosed = true;
    this.agent.destroy();
  }
}
