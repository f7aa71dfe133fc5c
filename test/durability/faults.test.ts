import { afterAll, describe, expect, test, vi } from 'vitest';
import { seededRandom } from '../support/fixtures.js';
import { SCENARIOS as CALLS } from './scenarios.js';
import { Sweep } from './sweep.js';
import { UPKEEP } from './upkeep-scenarios.js';
import { furnishedDisk, HOME, SEED, tally } from './world.js';

const SCENARIOS = { ...CALLS, ...UPKEEP };
const SAMPLE_SIZE = 2;
const points = { ioError: 0, fullDisk: 0, powerCut: 0, kill: 0 };
const furnished = await furnishedDisk();
// Upkeep that meets a fault warns.
vi.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
afterAll(() => tally(`Fault points: ${JSON.stringify(points)}`));

function sweepOf(name, changes = {}, sampleSize = SAMPLE_SIZE) {
  const disk = Object.assign(furnished.afterKill(), { random: seededRandom(`${SEED}/${name}`), ...changes });
  return Sweep.of(SCENARIOS[name], disk, sampleSize);
}

describe.each(Object.keys(SCENARIOS))('%s leaves the state before or after', (name) => {
  test.each(['ioError', 'fullDisk'])('under %s', async (kind) => {
    const tried = await (await sweepOf(name)).failures(kind);
    expect(tried).toBeGreaterThan(0);
    points[kind] += tried;
  });

  test.each(['powerCut', 'kill'])('under %s', async (kind) => {
    const tried = await (await sweepOf(name)).crashes(kind);
    expect(tried).toBeGreaterThan(1);
    points[kind] += tried;
  });

  test('under short reads and writes', async () => (await sweepOf(name)).shortTransfers());
});

describe('the sweep catches a dropped sync', () => {
  test.each([
    ['of the log', 'upsert (small)', (path) => path.endsWith('.log')],
    ['of a snapshot', 'compaction (small)', (path) => path.endsWith('.snapshot')],
    ['of the manifest', 'compaction (small)', (path) => path.includes('manifest')],
    ['of the directory', 'compaction (small)', (path) => path === HOME],
    ['of a backup', 'backup', (path) => path.startsWith('/elsewhere')],
  ])('%s', async (_, name, ignoresSync) => {
    const sweep = await sweepOf(name, { ignoresSync }, Number.POSITIVE_INFINITY);
    await expect(sweep.crashes('powerCut')).rejects.toThrow(/^powerCut at request/);
  });

  test('of the log in which a job has caught up', async () => {
    const sweep = await sweepOf('a write during a checkpoint', {}, 0);
    const older = sweep.start.files(HOME);
    sweep.start.ignoresSync = (path) => path.endsWith('.log') && !older.includes(path);
    await expect(sweep.crashes('powerCut')).rejects.toThrow(/^powerCut at request/);
  });
});
