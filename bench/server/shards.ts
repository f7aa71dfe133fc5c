// Recall over shards, against one database with the same vectors and default settings. It fails if the shards' is lower.
// The vectors get into the shards as a user's would: by `onyx copy`, from the one database and then from each cluster.
//
//   tsx server/shards.ts --base passages.fbin --queries passages-query.fbin --truth passages-truth.ivecs [--shards 4,2]
import { cpus, tmpdir } from 'node:os';
import { parseArgs } from 'node:util';
import { median, readSample } from './sample.js';
import {
  runCommand,
  type ServerProcess,
  scratchPlace,
  startRouterProcess,
  startServerProcess,
} from './server-process.js';

const { values: flags } = parseArgs({
  options: {
    base: { type: 'string' },
    queries: { type: 'string' },
    truth: { type: 'string' },
    metric: { type: 'string', default: 'cosine' },
    shards: { type: 'string', default: '4' },
    'work-dir': { type: 'string', default: tmpdir() },
  },
});
if (!flags.base || !flags.queries || !flags.truth) throw new Error('Give --base, --queries and --truth.');

const k = 10;
// Each server's process and directory are cleared away by a listener of their own.
process.setMaxListeners(0);
const queries = await readSample(flags.queries, 1000);
const truth = await readSample(flags.truth, queries.count);

async function measure(server: ServerProcess, shards: number, seconds: number): Promise<{ recall: number }> {
  let found = 0;
  const milliseconds: number[] = [];
  for (let index = 0; index < queries.count; index++) {
    const body = { query: Array.from(queries.row(index)), limit: k };
    const start = performance.now();
    const { points } = await server.call<{ points: { id: number }[] }>(
      'POST',
      '/collections/vectors/points/query',
      body,
    );
    milliseconds.push(performance.now() - start);
    const nearest = truth.row(index).subarray(0, k);
    found += points.filter(({ id }) => nearest.includes(id)).length;
  }
  const records = await server.call<number>('GET', '/onyx/collections/vectors/count');
  const { effort } = await server.call<{ effort: object }>('GET', '/onyx/collections/vectors');
  const recall = found / (k * queries.count);
  console.log(
    JSON.stringify({ shards, records, effort, recall, medianMilliseconds: median(milliseconds), fillSeconds: seconds }),
  );
  return { recall };
}

function secondsOf(args: string[]): number {
  const start = performance.now();
  runCommand(args);
  return Math.round(performance.now() - start) / 1000;
}

const startServer = (): Promise<ServerProcess> => startServerProcess(scratchPlace(flags['work-dir']));
console.log(
  JSON.stringify({ k, queries: queries.count, cpu: cpus()[0]?.model, cores: cpus().length, node: process.version }),
);
let running = [await startServer()];
const importing = ['import', '--url', running[0].url, 'vectors', flags.base, '--metric', flags.metric];
const single = await measure(running[0], 1, secondsOf(importing));
for (const count of flags.shards.split(',').map(Number)) {
  const shards = await Promise.all(Array.from({ length: count }, startServer));
  const router = await startRouterProcess(shards);
  const seconds = secondsOf(['copy', '--from', running[0].url, '--to', router.url]);
  for (const server of running) await server.stop('SIGTERM');
  running = [router, ...shards];
  if ((await measure(router, count, seconds)).recall < single.recall) process.exitCode = 1;
}
for (const server of running) await server.stop('SIGTERM');
