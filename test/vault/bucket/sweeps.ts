// The fault sweep and the hostile disk of test/durability, with the vault in a bucket behind a faulty proxy. The cache
// and the anchor stay on the simulated machine.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { BucketStorage } from '../../../src/vault/bucket/bucket-storage.js';
import { SCENARIOS as CALLS } from '../../durability/scenarios.js';
import { Sweep } from '../../durability/sweep.js';
import { UPKEEP } from '../../durability/upkeep-scenarios.js';
import {
  contentOf,
  furnishedDisk,
  HOME,
  openOn,
  outcomeOf,
  recordsOf,
  SEED,
  sampleOf,
  served,
  tally,
  withDatabase,
} from '../../durability/world.js';
import { KEY, seededRandom } from '../../support/fixtures.js';
import { append, proxied, put } from './contract.js';

const PAGE = 4096;
const PASSING_FAULTS = ['drop', 'lose reply', 'cut reply', 'repeat', 'delay', { status: 503, code: 'SlowDown' }];
/** The others work on the simulated disk's own files. */
const SCENARIOS = {
  ...Object.fromEntries(Object.entries({ ...CALLS, ...UPKEEP }).filter(([, { cold, check }]) => !cold && !check)),
  opening: {
    cold: true,
    async act(session) {
      session.database = await session.open();
      await contentOf(session.database, served);
    },
  },
};
const optionsFor = (directory, s3) => ({ directory, s3, cacheDir: '/cache' });

/** Puts the simulated disk's vault into a new prefix, with an object for each page of a log. */
async function uploaded(disk, server) {
  const store = new BucketStorage(server.location(), server.s3);
  const lock = await store.lock();
  for (const path of disk.files(HOME)) {
    const [name, bytes] = [path.slice(HOME.length + 1), disk.contents(path)];
    if (/^(cache\/|lock$|manifest)/.test(name)) continue;
    const isLog = name.endsWith('.log');
    await put(store, name, isLog ? Buffer.alloc(0) : bytes);
    for (let at = 0; isLog && at < bytes.length; at += PAGE)
      await append(store, name, at, bytes.subarray(at, at + PAGE));
  }
  await store.writeManifest(disk.contents(`${HOME}/manifest-a`));
  await lock.release();
  return store;
}

/** Runs a scenario once, with `faultAt(number)` done to each of its requests. */
async function run(sweep, server, proxy, faultAt, retrySeconds) {
  const { key = KEY, parameters, cold } = sweep.scenario;
  const disk = sweep.start.afterKill();
  const { location } = await uploaded(disk, server);
  const open = () => openOn(disk, { ...optionsFor(location, { ...proxy.s3, retrySeconds }), key, parameters });
  const session = { disk, open, acknowledge: () => undefined };
  proxy.onRequest = () => undefined;
  if (!cold) session.database = await open();
  if (!cold) await contentOf(session.database, (collection) => collection.count());
  const requests = [];
  proxy.onRequest = (request) => {
    const fault = faultAt(requests.push(request) - 1);
    return fault === 'delay' ? sleep(30) : fault;
  };
  const { error } = await outcomeOf(sweep.scenario.act(session));
  const made = [...requests];
  // The process dies here. Its database is closed only so that its work stops.
  const machine = disk.afterKill();
  proxy.onRequest = () => ({ status: 403, code: 'AccessDenied' });
  await session.database?.close().catch(() => undefined);
  return { error, requests: made, machine, location };
}

async function reopened({ scenario }, { machine, location, error }, server) {
  const keys = scenario.newKey ? [scenario.newKey, ...(error ? [KEY] : [])] : [scenario.key ?? KEY];
  const openWith = (key) => openOn(machine.afterKill(), { ...optionsFor(location, server.s3), key });
  return openWith(keys[0]).catch((refusal) =>
    refusal.code === 'WRONG_KEY' && keys[1] ? openWith(keys[1]) : Promise.reject(refusal),
  );
}

/** The state is the one before or after. It stays so when every request of the dead process arrives once more. */
async function checkOutcome(sweep, outcome, server, proxy) {
  const first = await reopened(sweep, outcome, server);
  const content = await contentOf(first);
  sweep.expectAllowed(content, !outcome.error);
  for (const request of outcome.requests) if (!['GET', 'HEAD'].includes(request.method)) await proxy.forward(request);
  const second = await reopened(sweep, outcome, server);
  expect(await contentOf(second, served)).toEqual(content);
  await contentOf(second, (collection) => collection.verify());
  await Promise.all([first.close(), second.close()]);
}

/** Tries `points` of the requests of each of `scenarios`, or all of them under `ONYX_SWEEP=whole`. */
export function testFaults(serverOf, { scenarios = Object.keys(SCENARIOS), points }) {
  const furnishing = furnishedDisk();
  const tried = { passing: 0, outage: 0 };
  // Upkeep that meets a fault warns.
  vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  afterAll(() => tally(`Fault points in a bucket: ${JSON.stringify(tried)}`));

  test.each(scenarios)('%s survives a passing fault, and an outage leaves the state before or after', async (name) => {
    const [server, random] = [serverOf(), seededRandom(`${SEED}/${name}`)];
    const proxy = await proxied(server);
    const sweep = await Sweep.of(SCENARIOS[name], await furnishing, points);
    const untouched = await run(sweep, server, proxy, () => undefined, 0);
    expect(untouched.error).toBeUndefined();
    expect(untouched.requests.length > 0).toBe(name !== 'search');
    for (const point of sampleOf(untouched.requests.keys(), points, random)) {
      const fault = PASSING_FAULTS[tried.passing++ % PASSING_FAULTS.length];
      await sweep.at(JSON.stringify(fault), point, async () => {
        const outcome = await run(sweep, server, proxy, (number) => (number === point ? fault : undefined), 20);
        if (outcome.error) throw outcome.error;
        await checkOutcome(sweep, outcome, server, proxy);
      });
      for (const last of ['drop', 'lose reply']) {
        tried.outage++;
        await sweep.at(`outage after ${last}`, point, async () => {
          const faultAt = (number) => (number < point ? undefined : number === point ? last : 'drop');
          const outcome = await run(sweep, server, proxy, faultAt, 0);
          if (outcome.error && outcome.error.code !== 'IO') throw outcome.error;
          await checkOutcome(sweep, outcome, server, proxy);
        });
      }
    }
  });
}

async function imageOf({ objects }, folder = '') {
  const image = new Map();
  for (const { name, bytes } of await objects.list(folder)) {
    const key = folder + name;
    if (name.endsWith('/')) for (const [inner, body] of await imageOf({ objects }, key)) image.set(inner, body);
    else image.set(key, bytes > 0 ? await objects.read(key, 0, bytes) : Buffer.alloc(0));
  }
  return image;
}

/** Each edit is a name, and the objects that it replaces, adds or (with no bytes) deletes. */
function* editsOf(image, older, random) {
  const filled = [...image].filter(([, bytes]) => bytes.length > 0);
  for (const [key, bytes] of image) {
    yield [`delete ${key}`, [[key]]];
    yield [`extend ${key}`, [[key, Buffer.concat([bytes, random.bytes(PAGE)])]]];
    const [other, foreign] = filled[random.below(filled.length)];
    if (other !== key)
      yield [
        `swap ${key} and ${other}`,
        [
          [key, foreign],
          [other, bytes],
        ],
      ];
    if (bytes.length === 0) continue;
    const at = random.below(bytes.length);
    yield [`flip ${key} at ${at}`, [[key, bytes.map((byte, index) => (index === at ? byte ^ 4 : byte))]]];
    yield [`cut ${key} at ${at}`, [[key, bytes.subarray(0, at)]]];
    yield [`empty ${key}`, [[key, Buffer.alloc(0)]]];
    const [, frames, turn, offset] = /^(frames\/.*\/)(\d+)-(\d+)$/.exec(key) ?? [];
    if (!frames) continue;
    yield [`repeat ${key}`, [[`${frames}${turn}-${String(Number(offset) + bytes.length).padStart(15, '0')}`, bytes]]];
    yield [`fence off ${key}`, [[`${frames}${String(Number(turn) + 1).padStart(9, '0')}-${offset}`, Buffer.alloc(0)]]];
  }
  for (const [key, bytes] of older) {
    if (key.startsWith('manifest/')) yield [`put ${key} in front`, [['manifest/000000000001', bytes]]];
  }
}

/** Every answer is right, or a refusal. Returns whether there was a refusal. */
async function isRefused(machine, options, truth) {
  const { error } = await outcomeOf(
    withDatabase(machine.afterKill(), options, async (database) => {
      expect(await contentOf(database, served)).toEqual(truth);
      expect(await contentOf(database)).toEqual(truth);
    }),
  );
  if (error && !['CORRUPT', 'ROLLED_BACK'].includes(error.code)) throw error;
  return error !== undefined;
}

export function testHostileStore(serverOf, { edits }) {
  /** A database with frames since its last manifest, and the same at an earlier time. */
  async function history(s3 = serverOf().s3) {
    const machine = await furnishedDisk();
    const store = await uploaded(machine, serverOf());
    await withDatabase(machine, optionsFor(store.location, s3), contentOf);
    const older = await imageOf(store);
    const database = await openOn(machine, optionsFor(store.location, serverOf().s3));
    await (await database.collection('small')).compact();
    for (const name of ['small', 'graph']) await (await database.collection(name)).upsert(recordsOf(4, 2, 5));
    const known = { store, older, truth: await contentOf(database), image: await imageOf(store) };
    return { ...known, machine: machine.afterKill() };
  }

  async function placed(image) {
    const store = new BucketStorage(serverOf().location(), serverOf().s3);
    await Promise.all([...image].map(([key, bytes]) => bytes && store.objects.take(key, bytes)));
    return optionsFor(store.location, serverOf().s3);
  }

  describe('a hostile store gets the right answer or a refusal', () => {
    test('when it alters, moves or deletes objects', async () => {
      const { machine, older, image, truth } = await history();
      expect(await isRefused(machine, await placed(image), truth)).toBe(false);
      const chosen = sampleOf(editsOf(image, older, seededRandom(SEED)), edits, seededRandom(SEED));
      let refusals = 0;
      for (const [name, changes] of chosen) {
        const refused = await isRefused(machine, await placed(new Map([...image, ...changes])), truth).catch(
          (error) => {
            throw Object.assign(error, { message: `${name}: ${error.message}` });
          },
        );
        refusals += Number(refused);
      }
      expect(refusals).toBeGreaterThan(0);
      tally(`Tampered buckets: ${chosen.length}, of which ${refusals} were refused`);
    });

    test('when it rolls everything back, or hides the last frame', async () => {
      const { machine, older, image, truth } = await history();
      const last = [...image.keys()].filter((key) => key.startsWith('frames/') && image.get(key).length > 0);
      const hidden = last.filter((key) => !older.has(key)).map((key) => new Map([...image, [key, undefined]]));
      expect(hidden.length).toBeGreaterThan(1);
      for (const state of [older, ...hidden]) expect(await isRefused(machine, await placed(state), truth)).toBe(true);
    });

    test('when it answers reads with the replies of an earlier time', async () => {
      const [proxy, replies] = [await proxied(serverOf()), new Map()];
      const idOf = ({ method, url, headers }) => `${method} ${url} ${headers.range}`;
      proxy.onRequest = async (request) => {
        const reply = await proxy.forward(request);
        if (request.method === 'GET' && !request.url.includes('writer')) replies.set(idOf(request), reply);
        return reply;
      };
      const { machine, store, truth } = await history(proxy.s3);
      proxy.onRequest = (request) => replies.get(idOf(request));
      expect(await isRefused(machine, optionsFor(store.location, proxy.s3), truth)).toBe(true);
    });
  });
}
