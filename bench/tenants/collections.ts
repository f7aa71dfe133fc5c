// A collection for each person: what a create, a first search and memory cost among few collections and among many.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { CollectionSettings, Database, NewRecord } from '../../dist/index.js';
import { readMatrix, row, standardFiles } from '../data/data-set.js';
import { streamTexts } from '../data/records.js';
import { peakResidentBytes, quantile, secondsFor } from '../measure/timing.js';
import { type Home, openHome } from './home.js';

const RECORDS_EACH = 200;
const PEOPLE_WITH_OWN_RECORDS = 50;
const ROUNDS = 5;
const CREATES_IN_A_TURN = 40;
const MEMORY_BYTES = 256e6;
const SETTINGS: CollectionSettings = { dimensions: 384, vectorType: 'float16', recordLayout: 'packed' };

const median = (values: number[]): number => quantile(values, 0.5);
const mean = (values: number[]): number => values.reduce((total, value) => total + value) / values.length;
const milliseconds = async (work: () => unknown): Promise<number> => 1000 * (await secondsFor(work));

/** Gives `count` people a collection of real passages each. */
export async function addPeople(home: Home, sets: string, count: number): Promise<void> {
  const rows = RECORDS_EACH * PEOPLE_WITH_OWN_RECORDS;
  const vectors = await readMatrix(standardFiles(sets, 'passages').base, rows);
  const records: NewRecord[] = [];
  for await (const text of streamTexts(`${sets}/passages-text.jsonl`, rows)) {
    records.push({ id: records.length, vector: row(vectors, records.length), text });
  }
  const database = await openHome(home, { memory: MEMORY_BYTES });
  for (let person = 0; person < count; person++) {
    const first = (person % PEOPLE_WITH_OWN_RECORDS) * RECORDS_EACH;
    const collection = await database.createCollection(`person-${person}`, SETTINGS);
    await collection.upsert(records.slice(first, first + RECORDS_EACH));
  }
  await database.close();
}

async function searchPerson(database: Database, person: number): Promise<void> {
  const hits = await (await database.collection(`person-${person}`)).search(new Float32Array(384).fill(1));
  if (hits.length !== 10) throw new Error(`A search found ${hits.length} records.`);
}

/** The two databases take turns. Each person is searched once, so that every search has to load. */
export async function timeCalls(homes: Record<string, Home>, people: number): Promise<object> {
  const lanes = [];
  for (const [size, home] of Object.entries(homes)) {
    const times: Record<string, number[]> = { create: [], drop: [], firstSearch: [] };
    lanes.push({ size, database: await openHome(home), times });
  }
  const names = Array.from({ length: CREATES_IN_A_TURN }, (_, number) => `new-${number}`);
  for (let round = 0; round < ROUNDS; round++) {
    for (const { database, times } of lanes) {
      for (const name of names) times.create.push(await milliseconds(() => database.createCollection(name, SETTINGS)));
      for (const name of names) times.drop.push(await milliseconds(() => database.dropCollection(name)));
      for (let person = round; person < people; person += ROUNDS) {
        times.firstSearch.push(await milliseconds(() => searchPerson(database, person)));
      }
    }
  }
  for (const { database } of lanes) await database.close();
  const summed = (times: Record<string, number[]>): object =>
    Object.fromEntries(
      Object.entries(times).map(([call, all]) => [call, { medianMs: median(all), meanMs: mean(all) }]),
    );
  return Object.fromEntries(lanes.map(({ size, times }) => [size, summed(times)]));
}

/** It runs in a process of its own. */
export async function useInTurn({ home, people }: { home: Home; people: number }): Promise<object> {
  const database = await openHome(home, { memory: MEMORY_BYTES });
  const residentBytes = [];
  for (let round = 0; round < ROUNDS; round++) {
    for (let person = 0; person < people; person++) await searchPerson(database, person);
    residentBytes.push(process.memoryUsage.rss());
  }
  const { collections, loaded, memory } = await database.info();
  await database.close();
  return { collections, loaded, memory, residentBytes, peakResidentBytes: peakResidentBytes() };
}

async function secondsUntilReady({ directory, keyPath }: Home): Promise<number> {
  const command = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
  const start = performance.now();
  const server = spawn(process.execPath, [command, 'serve', directory, '--key-file', keyPath, '--port', '0']);
  try {
    let log = '';
    for await (const piece of server.stderr.iterator({ destroyOnReturn: false })) {
      log += piece;
      if (log.includes('"ready"')) break;
    }
    const url = /http:[^"]+/.exec(log)?.[0];
    if (!url || !(await fetch(`${url}/readyz`)).ok) throw new Error(`The server did not get ready: ${log}`);
    return (performance.now() - start) / 1000;
  } finally {
    if (server.kill()) await once(server, 'exit');
  }
}

export async function timeStarts(homes: Record<string, Home>): Promise<Record<string, number>> {
  const seconds = Object.fromEntries(Object.keys(homes).map((size) => [size, [] as number[]]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [size, home] of Object.entries(homes)) seconds[size].push(await secondsUntilReady(home));
  }
  return Object.fromEntries(Object.entries(seconds).map(([size, all]) => [size, median(all)]));
}
