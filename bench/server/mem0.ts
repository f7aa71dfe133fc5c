// The time and the disk bytes of one add and one search by npm's mem0, whose embedder and LLM are local stand-ins: in
// small collections, and then with `--count` other records in both of mem0's, with and without a cap on results.
// It needs `npm install` in test/server/clients.
//
//   tsx server/mem0.ts [--count 5000] [--dimensions 1536] [--work-dir DIR]
import { randomUUID } from 'node:crypto';
import { cpus, tmpdir } from 'node:os';
import { dirname } from 'node:path';
import { parseArgs } from 'node:util';
import { type Database, generateKey, type IoEvent, open } from '../../dist/index.js';
import { Monitor } from '../../dist/server/monitoring/monitor.js';
import { defaultOptions } from '../../dist/server/options.js';
import { startServer } from '../../dist/server/server.js';
import { offlineMem0 } from '../../test/server/clients/offline-mem0.js';
import { wordVector } from '../../test/server/word-vectors.js';
import { scratchPlace } from './server-process.js';

const { values: flags } = parseArgs({
  options: {
    count: { type: 'string', default: '5000' },
    dimensions: { type: 'string', default: '1536' },
    repeats: { type: 'string', default: '10' },
    'work-dir': { type: 'string', default: tmpdir() },
  },
});
const [dimensions, repeats] = [Number(flags.dimensions), Number(flags.repeats)];
const { directory } = scratchPlace(flags['work-dir']);
const moved = { read: 0, write: 0 };

function countBytes({ op, length }: IoEvent): void {
  if (op === 'read' || op === 'write') moved[op] += length;
}

/** The mean, because evictions fall on some calls and not on others. */
async function meanCost(work: (repeat: number) => Promise<unknown>): Promise<object> {
  await work(repeats);
  moved.read = moved.write = 0;
  const start = performance.now();
  for (let repeat = 0; repeat < repeats; repeat++) await work(repeat);
  const each = (total: number): number => Math.round(total / repeats);
  return { milliseconds: each(performance.now() - start), readBytes: each(moved.read), writeBytes: each(moved.write) };
}

async function report(database: Database, otherRecords: number, maxResults: number | undefined): Promise<void> {
  const options = { ...defaultOptions, port: 0, maxResults };
  const server = await startServer(database, options, new Monitor('error'));
  await server.ready;
  const { memory, remember } = await offlineMem0({ url: server.url, dimensions, directory: dirname(directory) });
  const user = randomUUID();
  // The quoted name is an entity to mem0, so both calls also use its second collection.
  const add = await meanCost((repeat) => remember(`climbed "Mount Fuji" on day ${repeat}`, user));
  const search = await meanCost(async () => {
    const { results } = await memory.search('when was "Mount Fuji" climbed', { filters: { user_id: user } });
    if (results.length !== Math.min(repeats + 1, maxResults ?? 20, 20))
      throw new Error('mem0 did not find its memories.');
  });
  await server.close();
  const machine = { cpu: cpus()[0]?.model, cores: cpus().length, node: process.version };
  console.log(
    JSON.stringify({
      otherRecords,
      dimensions,
      maxResults,
      add,
      search,
      machine,
    }),
  );
}

function* otherMemories(count: number): Generator<{ id: string; vector: number[]; metadata: Record<string, string> }> {
  for (let index = 0; index < count; index++) {
    const data = [7, 31, 101, 499, 997, 4999].map((words) => `w${words}x${index % words}`).join(' ');
    yield {
      id: randomUUID(),
      vector: wordVector(data, dimensions),
      metadata: { data, user_id: `other-${index % 500}` },
    };
  }
}

const database = await open(directory, { key: generateKey(), onIo: countBytes });
await report(database, 0, undefined);
const count = Number(flags.count);
for (const name of ['memories', 'memories_entities'])
  await (await database.collection(name)).import(otherMemories(count));
for (const maxResults of [undefined, 100, 20]) await report(database, count, maxResults);
await database.close();
