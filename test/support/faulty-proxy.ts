// Stands between Onyx and a store on this machine, and does to each request what a test tells it to.
import { type IncomingHttpHeaders, request as send } from 'node:http';
import { sendS3Error, serveOnLoopback } from './loopback.js';

export interface Passing {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

/** Nothing passes a request on. A status and a code, or a whole reply, answer in the store's place. */
export type Fault =
  | undefined
  | 'drop'
  | 'lose reply'
  | 'cut reply'
  | 'repeat'
  | { status: number; code: string; headers?: object }
  | Reply;

export interface FaultyProxy {
  endpoint: string;
  /** To delay a request, take your time. */
  onRequest: (request: Passing) => Fault | Promise<Fault>;
  /** Sends a request to the store, as when replaying an old one. */
  forward(request: Passing): Promise<Reply>;
  stop(): Promise<void>;
}

export async function startProxy(store: string): Promise<FaultyProxy> {
  const { hostname, port } = new URL(store);
  if (hostname !== '127.0.0.1') throw new Error('The proxy serves only stores on this machine.');
  // The Host header goes along unchanged, since it is signed.
  const forward = ({ method, url, headers, body }: Passing): Promise<Reply> =>
    new Promise((resolve, reject) => {
      const outgoing = send({ hostname, port, method, path: url, headers }, (incoming) => {
        const { statusCode: status = 0, headers: replied } = incoming;
        // MinIO closes the connection after it has refused a body.
        if (status >= 300) outgoing.shouldKeepAlive = false;
        incoming.toArray().then((chunks) => resolve({ status, headers: replied, body: Buffer.concat(chunks) }), reject);
      });
      outgoing.on('error', reject).end(body);
    });
  const server = await serveOnLoopback(async ({ method = '', url = '', headers }, body, response) => {
    const request = { method, url, headers, body };
    const fault = await proxy.onRequest(request);
    if (fault === 'drop') return response.destroy();
    if (typeof fault === 'object' && 'code' in fault)
      return sendS3Error(response, fault.status, fault.code, fault.headers);
    if (fault === 'repeat') await forward(request).catch(() => undefined);
    const reply = typeof fault === 'object' ? fault : await forward(request).catch(() => undefined);
    if (!reply || fault === 'lose reply') return response.destroy();
    response.writeHead(reply.status, reply.headers);
    if (fault !== 'cut reply' || reply.body.length === 0) return response.end(reply.body);
    return response.write(reply.body.subarray(0, reply.body.length >> 1), () => response.destroy());
  });
  const proxy: FaultyProxy = { ...server, forward, onRequest: () => undefined };
  return proxy;
}
