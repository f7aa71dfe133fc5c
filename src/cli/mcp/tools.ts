/**
 * The three tools of `onyx mcp`. Each makes one call of the library, whatever it finds, so the host sees what that call
 * shows. A refusal goes back to the client as the tool's result and is never logged, since it may quote a value.
 */
import { randomUUID } from 'node:crypto';
import { type CallToolResult, McpServer, z } from '../../bundled/mcp-sdk.js';
import { type Collection, OnyxError } from '../../index.js';
import type { Embedder } from '../../integrations/embed.js';
import { NO_VECTOR } from '../text/words-alone.js';

/** A collection, with the ways in which it can be searched. It has at least one. */
export interface Memory {
  collection: Collection;
  embed: Embedder | undefined;
  hasTextIndex: boolean;
}

const MOST_HITS = 100;
const MOST_IDS = 1000;
/** The most that a packed record holds by default. */
const MOST_QUERY_LENGTH = 65_536;

const words = z.string().regex(/\S/, 'It must not be blank.');
const jsonObject = z.record(z.string(), z.unknown());
const filter = jsonObject.describe(
  'Conditions on metadata, as in MongoDB: {"topic": "travel", "year": {"$gte": 2024}}. ' +
    'Operators: $eq $ne $in $nin $gt $gte $lt $lte $exists $and $or $not. Ranges take numbers and ISO 8601 times.',
);

/** The inputs are strict: a misspelt `filter` that was ignored would answer with what the caller had ruled out. */
export function memoryServer(memory: Memory, version: string): McpServer {
  const server = new McpServer({ name: 'onyx', version });
  addRemember(server, memory);
  addRecall(server, memory);
  addForget(server, memory);
  return server;
}

function addRemember(server: McpServer, { collection, embed }: Memory): void {
  server.registerTool(
    'remember',
    {
      description: 'Store a fact or a short note for later conversations. Store each fact by itself. Returns its id.',
      inputSchema: z.strictObject({
        text: words.describe('What to remember, worded so that it makes sense alone.'),
        metadata: jsonObject.optional().describe('Labels to filter by later, such as {"topic": "travel"}.'),
        id: z.string().min(1).optional().describe('Replaces the memory that has this id. Leave it out for a new one.'),
      }),
      outputSchema: z.object({ id: z.string() }),
      annotations: { openWorldHint: false },
    },
    async ({ text, metadata, id = randomUUID() }) => {
      const [vector] = embed ? await embed([text]) : [NO_VECTOR];
      await collection.upsert([{ id, vector, text, metadata }]);
      return resultOf({ id });
    },
  );
}

function addRecall(server: McpServer, { collection, embed, hasTextIndex }: Memory): void {
  const ways = [embed && 'by meaning', hasTextIndex && 'by keywords'].filter(Boolean).join(' and ');
  const hit = z.object({
    id: z.string(),
    score: z.number(),
    text: z.string().optional(),
    metadata: jsonObject.optional(),
  });
  server.registerTool(
    'recall',
    {
      description: `Search the stored memories ${ways}. Returns the closest, best first; they may still be unrelated.`,
      inputSchema: z.strictObject({
        query: words.max(MOST_QUERY_LENGTH).describe('A question, or the words to look for.'),
        k: z.int().min(1).max(MOST_HITS).default(5).describe('The most memories to return.'),
        filter: filter.optional(),
      }),
      outputSchema: z.object({ memories: z.array(hit) }),
      annotations: { readOnlyHint: true, openWorldHint: false },
    },
    async ({ query, k, filter }) => {
      const [vector] = embed ? await embed([query]) : [];
      const hits = await collection.query({ vector, text: hasTextIndex ? query : undefined, k, filter });
      return resultOf({ memories: hits.map(({ id, score, text, metadata }) => ({ id, score, text, metadata })) });
    },
  );
}

function addForget(server: McpServer, { collection }: Memory): void {
  server.registerTool(
    'forget',
    {
      description: 'Delete memories, either by their ids or all that match a filter. Returns how many there were.',
      inputSchema: z.strictObject({
        ids: z.array(z.string()).min(1).max(MOST_IDS).optional().describe('Ids that remember or recall returned.'),
        filter: filter.optional(),
      }),
      outputSchema: z.object({ forgotten: z.int() }),
      annotations: { destructiveHint: true, idempotentHint: true, openWorldHint: false },
    },
    async ({ ids, filter }) => {
      if (ids && !filter) return resultOf({ forgotten: await collection.delete(ids) });
      if (filter && !ids) return resultOf({ forgotten: await collection.deleteWhere(filter) });
      throw new OnyxError('INVALID_ARGUMENT', 'Give either ids or a filter.');
    },
  );
}

/** Older clients read only the text. As JSON, no stored text can pass for another memory or for an id. */
function resultOf(value: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value };
}
