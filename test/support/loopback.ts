import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

/** An HTTP server on a free port of this machine. `handle` gets each request with its whole body. */
export async function serveOnLoopback(
  handle: (request: IncomingMessage, body: Buffer, response: ServerResponse) => Promise<unknown> | unknown,
) {
  const server = createServer(async (request, response) => {
    const chunks = await request.toArray().catch(() => undefined);
    if (chunks) await handle(request, Buffer.concat(chunks), response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async stop(): Promise<void> {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}

export function sendS3Error(response: ServerResponse, status: number, code: string, headers = {}): void {
  response.writeHead(status, headers).end(`<?xml version="1.0"?>\n<Error><Code>${code}</Code></Error>`);
}
