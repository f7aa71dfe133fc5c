import { StdioServerTransport, serveStdio } from '../../bundled/mcp-sdk.js';
import { interrupted } from '../interrupt.js';
import { type Memory, memoryServer } from './tools.js';

/** Serves until the client closes its end or a signal comes, so that the caller can then close the database cleanly. */
export async function serveUntilClosed(memory: Memory, version: string): Promise<void> {
  interrupted.throwIfAborted();
  const transport = new StdioServerTransport();
  const connection = serveStdio(() => memoryServer(memory, version), { transport });
  await new Promise<void>((resolve) => {
    // The transport also closes by itself, on a message that is too large, and has room for only one listener.
    const tellServer = transport.onclose;
    transport.onclose = () => {
      tellServer?.();
      resolve();
    };
    interrupted.addEventListener('abort', () => resolve());
  });
  await connection.close();
  process.stdin.destroy();
}
