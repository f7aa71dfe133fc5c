// What `onyx mcp` uses of the official SDK and of Zod. scripts/bundle.js puts that code here in dist/.
import { array, int, number, object, record, strictObject, string, unknown } from 'zod';

export { type CallToolResult, McpServer } from '@modelcontextprotocol/server';
export { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';

/** Zod's own `z` would bring all of it along, with its messages in fifty languages. */
export const z = { array, int, number, object, record, strictObject, string, unknown };
