// One HTTP request and its reply. Unlike `fetch`, Node's own client can time out on silence rather than on the whole
// transfer, and sends a large body without copying it. It follows no redirect, so the store cannot send us elsewhere.
import { type IncomingHttpHeaders, type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';

export interface Outgoing {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  /** The reply is cut off after this many bytes, since the store may send any number. */
  mostBytes: number;
  silenceMs: number;
}

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

async function readReply(incoming: IncomingMessage, mostBytes: number): Promise<Reply> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > mostBytes) break;
  }
  const body = Buffer.concat(chunks, Math.min(bytes, mostBytes));
  return { status: incoming.statusCode ?? 0, headers: incoming.headers, body };
}

export function exchange({ url, method, headers, body, mostBytes, silenceMs }: Outgoing): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const send = url.protocol === 'https:' ? secureRequest : plainRequest;
    const outgoing = send(url, { method, headers, timeout: silenceMs }, (incoming) => {
      // MinIO closes the connection after it has refused a body, and does not say so.
      if (body && (incoming.statusCode ?? 0) >= 300) outgoing.shouldKeepAlive = false;
      readReply(incoming, mostBytes).then(resolve, reject);
    });
    outgoing.on('timeout', () => outgoing.destroy(Object.assign(new Error('no reply'), { code: 'ETIMEDOUT' })));
    outgoing.on('error', reject);
    outgoing.end(body);
  });
}
