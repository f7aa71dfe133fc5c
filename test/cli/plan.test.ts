import { expect, test } from 'vitest';
import { ceilingOf, machineFor, paperHardware } from '../../src/cli/machine-cost.js';
import { plan } from '../../src/index.js';
import { workspace } from './workspace.js';

const planned = (treeBytes, query) => ({
  memory: { usedBytes: 1e9, buildBytes: 1e9 },
  disk: { vaultBytes: 0, treeBytes },
  query,
});

test("the paper's unit costs $23.75 a month, and its tightest limit sets the ceiling", () => {
  const collection = planned(60e9, { requests: 100, readBytes: 1e6, writeBytes: 1.75e6 });
  const machine = machineFor(collection, paperHardware);
  expect(machine).toEqual({ vcpus: 1, memoryGigabytes: 4, ssdUnits: 1, dollarsPerMonth: 23.75 });
  expect(ceilingOf(collection, machine, paperHardware)).toEqual({
    limitedBy: 'writes',
    queriesPerSecond: 100,
    queriesPerDollar: expect.closeTo(11_065_263, 0),
  });
});

test('data that needs more units gets their speed too', () => {
  const collection = planned(150e9, { requests: 850, readBytes: 1, writeBytes: 1 });
  const ceiling = ceilingOf(collection, machineFor(collection, paperHardware), paperHardware);
  expect(ceiling).toMatchObject({ limitedBy: 'requests', queriesPerSecond: 300 });
});

test('the machine has room to build, and for a second copy while the collection grows', () => {
  const collection = { memory: { usedBytes: 2e9, buildBytes: 20e9 }, disk: { vaultBytes: 50e9, treeBytes: 80e9 } };
  expect(machineFor(collection, paperHardware)).toMatchObject({ memoryGigabytes: 23, ssdUnits: 3 });
});

test("plan needs no key, reaches a billion vectors, and labels the library's figures as estimates", () => {
  const { ok, json } = workspace();
  const line = 'plan --count 1B --dimensions 128 --max-record-bytes 64';
  const noKey = { env: { ONYX_KEY_FILE: '' } };
  expect(json(line, noKey)).toMatchObject([plan({ count: 1e9, dimensions: 128, maxRecordBytes: 64 })]);
  expect(ok(line, noKey).stdout).toMatch(/^Estimates.*queries a second +at most.*queries a dollar +at most/s);
});
