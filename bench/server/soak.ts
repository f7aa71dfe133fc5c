// Many clients mix reads and writes and check every answer. Then the server is killed, and the library must find each
// acknowledged write. It fails on a wrong answer, a refusal, a lost write, memory that keeps growing, or a run too short
// to have crossed its checkpoints.
//
//   tsx server/soak.ts --base sift.fbin [--count N] [--clients 64] [--seconds 3600] [--checkpoints 3] [--work-dir DIR]
import { readdirSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import type { Database } from '../../dist/index.js';
import { median, readSample } from './sample.js';
import { scratchPlace, startServerProcess, withLibrary } from './server-process.js';
import { collectionName, noteOf, SoakClient } from './soak-client.js';

const { values: flags } = parseArgs({
  options: {
    base: { type: 'string' },
    count: { type: 'string', default: '50000' },
    clients: { type: 'string', default: '64' },
    seconds: { type: 'string', default: '3600' },
    checkpoints: { type: 'string', default: '3' },
    'work-dir': { type: 'string', default: tmpdir() },
  },
});
if (flags.base === undefined) throw new Error('Give --base.');

/** How far the last third's median memory may lie above the middle third's. The first third is for warming up. */
const mostGrowth = 1.1;
const memorySamples = 30;
const sample = await readSample(flags.base, Number(flags.count));

function firstPayload(row: number): { row: number; note: string } {
  return { row, note: noteOf(row) };
}

async function fill(database: Database): Promise<void> {
  // As the server makes its collections.
  const settings = { metric: 'l2', recordLayout: 'packed', autoFilter: true } as const;
  const collection = await database.createCollection(collectionName, { ...settings, dimensions: sample.dimensions });
  await collection.import(
    Array.from({ length: sample.count }, (_, row) => ({
      id: row,
      vector: sample.row(row),
      metadata: firstPayload(row),
    })),
  );
}

/** Records that are missing, stale, or back from the dead, by a whole pass over the vault. */
async function countLostWrites(database: Database, clients: SoakClient[]): Promise<number> {
  const expected = new Map<number, { row: number }>(clients.flatMap(({ stored }) => [...stored]));
  for (let row = 0; row < sample.count; row++) expected.set(row, firstPayload(row));
  let wrong = 0;
  for await (const { id, vector, metadata } of (await database.collection(collectionName)).export()) {
    const payload = expected.get(Number(id));
    if (!payload || !isDeepStrictEqual([metadata, vector], [payload, sample.row(payload.row)])) wrong++;
    expected.delete(Number(id));
  }
  return wrong + expected.size;
}

const place = scratchPlace(flags['work-dir']);
await withLibrary(place, fill);
const server = await startServerProcess(place);
const clients = Array.from({ length: Number(flags.clients) }, (_, owner) => new SoakClient(owner, server, sample));
const tally = { read: 0, write: 0, wrongOrRefused: 0 };
let running = true;

async function drive(client: SoakClient): Promise<void> {
  try {
    while (running) {
      const kind = await client.step();
      tally[kind]++;
    }
  } catch (error) {
    tally.wrongOrRefused++;
    console.error(`client ${client.owner}:`, error);
  }
}

/** Each checkpoint or rebuild writes a snapshot under a new name. */
const snapshots = new Set<string>();
function noteSnapshots(): void {
  for (const name of readdirSync(place.directory)) if (name.endsWith('.snapshot')) snapshots.add(name);
}

noteSnapshots();
const watching = setInterval(noteSnapshots, 1000);
const driving = Promise.all(clients.map(drive));
const megabytes: number[] = [];
while (megabytes.length < memorySamples) {
  await sleep((Number(flags.seconds) * 1000) / memorySamples);
  megabytes.push(Math.round((await server.metric('process_resident_memory_bytes')) / 1e6));
}
running = false;
await driving;
clearInterval(watching);
await server.stop('SIGKILL');

const lostWrites = await withLibrary(place, (database) => countLostWrites(database, clients));
const third = memorySamples / 3;
const growth = median(megabytes.slice(2 * third)) / median(megabytes.slice(third, 2 * third));
const checkpoints = snapshots.size - 1;
const run = { records: sample.count, clients: clients.length, seconds: Number(flags.seconds) };
const machine = { cpu: cpus()[0]?.model, cores: cpus().length, node: process.version };
console.log(JSON.stringify({ ...run, ...tally, checkpoints, lostWrites, megabytes, growth, machine }));
const isSound = tally.wrongOrRefused === 0 && lostWrites === 0 && growth <= mostGrowth;
process.exitCode = isSound && checkpoints >= Number(flags.checkpoints) ? 0 : 1;
