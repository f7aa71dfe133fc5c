import { expect, onTestFinished, test, vi } from 'vitest';
import { renderPage } from '../../src/cli/report/page.js';
import { openRounds } from '../../src/clock/costs.js';
import { auditTiming } from '../../src/database/audit/timing-audit.js';
import { Monitor } from '../../src/server/monitoring/monitor.js';
import { defaultOptions } from '../../src/server/options.js';
import { startServer } from '../../src/server/server.js';
import { workspace } from '../cli/workspace.js';
import { expectRefusal, openForTest, scratchDirectory } from '../support/fixtures.js';
import { startS3Mock } from '../support/s3-mock.js';

// The real one takes minutes. paced-database.test.ts runs it small, on a fake clock.
vi.mock('../../src/database/audit/timing-audit.js');

test('the audit of a paced database tests its timing, and fails with it', async () => {
  const run = { accuracy: 0.93, milliseconds: [1, 2], overruns: 0 };
  const pair = { name: 'filter', title: 'rare / common', guesses: 400, error: 0.049, unpaced: run, paced: run };
  const timing = { tickMicroseconds: 25, records: 100, pairs: [pair] };
  const check = { name: 'timing', claim: 'claim', measure: 'measure', statistic: 1, limit: 0, passed: false };
  vi.mocked(auditTiming).mockResolvedValue({ timing, checks: [check] });
  const database = await openForTest(scratchDirectory(), { timing: 'paced', tickMicroseconds: 25 });
  const notes = await database.createCollection('notes', { dimensions: 8 });
  await expectRefusal(notes.audit({ timing: 'yes' }), 'INVALID_ARGUMENT', /timing/);
  const result = await notes.audit();
  expect(result).toMatchObject({ passed: false, timing });
  expect(result.checks.filter(({ passed }) => !passed)).toEqual([check]);
  expect(renderPage('notes', result)).toMatch(/rare \/ common<\/td><td class="number">93%/);
});

test('a paced server answers, refuses, and shows its rounds in the metrics', async () => {
  const database = await openForTest(scratchDirectory(), { timing: 'paced', tickMicroseconds: 40 });
  const server = await startServer(database, { ...defaultOptions, port: 0 }, new Monitor('silent'));
  onTestFinished(() => server.close());
  const put = (path, body) =>
    fetch(server.url + path, {
      method: 'PUT',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
  await put('/collections/c', { vectors: { size: 2, distance: 'Dot' } });
  await put('/collections/c/points', { points: [{ id: 1, vector: [1, 2] }] });
  const statusOf = async (id) => (await fetch(`${server.url}/collections/c/points/${id}`)).status;
  expect([await statusOf(1), await statusOf(2)]).toEqual([200, 404]);
  const metrics = await (await fetch(`${server.url}/metrics`)).text();
  expect(metrics).toMatch(/^onyx_paced_tick_seconds 0.00004$/m);
  expect(metrics).toMatch(/^onyx_paced_rounds_total [1-9]/m);
  expect(metrics).toMatch(/^onyx_paced_overruns_total \d/m);
});

test('the command line passes both flags on, and refuses a tick without pacing', async () => {
  const { ok, fails, storeNotes } = workspace();
  await storeNotes();
  const { stdout } = ok('info data notes --json --timing paced --tick-microseconds 60');
  expect(stdout).toMatch(/"tickMicroseconds": ?60/);
  fails(2, /needs --timing paced/, 'info data notes --tick-microseconds 60');
});

test('the requests to a bucket wait for their tick too', async () => {
  const mock = await startS3Mock();
  onTestFinished(() => mock.stop());
  const duringRounds = [];
  const onIo = ({ file }) => file.startsWith('s3:') && duringRounds.push(openRounds.size);
  const options = { timing: 'paced', s3: mock.s3, cacheDir: scratchDirectory(), onIo };
  const database = await openForTest('s3://test/paced', options);
  const notes = await database.createCollection('notes', { dimensions: 2 });
  await notes.upsert([{ id: 'one', vector: [1, 2] }]);
  expect(await notes.count()).toBe(1);
  await database.close();
  expect(new Set(duringRounds)).toEqual(new Set([0]));
});
