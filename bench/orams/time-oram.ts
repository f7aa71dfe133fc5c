import { execFileSync } from 'node:child_process';
import { randomFillSync } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { addRequest, blockRequests } from '../../dist/disk/block-requests.js';
import type { BlockRequests } from '../../dist/disk/disk.js';
import { nodeDisk } from '../../dist/disk/node-disk.js';
import { MeteredDisk, secondsFor, type Timing, timeCallers, type Workload } from '../measure/timing.js';
import { numberedBlocks } from './block-source.js';
import { type LoadedOram, loadOram, type OramChoice } from './load-oram.js';

export interface OramJob {
  choice: OramChoice;
  blocks: number;
  blockBytes: number;
  /** Accesses in flight. */
  depths: number[];
  path: string;
  seconds: number;
}

export interface OramResult {
  blocks: number;
  blockBytes: number;
  settings: string;
  clientBytes: number;
  diskBytes: number;
  timings: Timing[];
}

export interface ReplayResult {
  settings: string;
  blockBytes: number;
  /** For one access. */
  cpuMs: number;
  accessesPerSecond: number;
  replayedPerSecond: number;
}

/** The ring holds this many, so a replay that keeps more waiting leaves the device no pause. */
const REPLAY_REQUESTS_IN_FLIGHT = 256;
const REPLAY_BEAM = 16;
const REPLAY_TURNS = 12;

function randomReads({ store }: LoadedOram, blocks: number, accesses: number, meter: MeteredDisk): Workload {
  return {
    meter,
    settle: () => store.settle(),
    async operate() {
      const addresses = new Uint32Array(accesses).map(() => Math.random() * blocks);
      const into = Buffer.allocUnsafe(accesses * store.blockBytes);
      await store.read(addresses, into);
      if (into[0] !== (addresses[0] & 0xff)) throw new Error(`Block ${addresses[0]} came back wrong.`);
    },
  };
}

async function withOram<Result>(
  { choice, blocks, blockBytes, path }: OramJob,
  use: (oram: LoadedOram, meter: MeteredDisk) => Promise<Result>,
): Promise<Result> {
  const meter = new MeteredDisk();
  try {
    const oram = await loadOram(choice, numberedBlocks(blocks, blockBytes), { disk: meter.disk, path });
    return await use(oram, meter).finally(() => oram.store.close());
  } finally {
    rmSync(path, { force: true });
  }
}

/** Random reads, with some number of them in flight. */
export function timeOram(job: OramJob): Promise<OramResult> {
  const { blocks, blockBytes, seconds } = job;
  return withOram(job, async (oram, meter) => {
    const workload = randomReads(oram, blocks, 1, meter);
    await timeCallers(workload, 64, seconds / 2);
    const timings: Timing[] = [];
    for (const depth of job.depths) timings.push(await timeCallers(workload, depth, seconds));
    const { settings, clientBytes } = oram;
    return { blocks, blockBytes, settings, clientBytes, diskBytes: statSync(job.path).size, timings };
  });
}

type Trace = { isWrite: boolean; requests: BlockRequests }[];

/** Submits the same batches in the same order, with no cipher, no stash, and no wait for any one of them. */
async function replay(path: string, trace: Trace): Promise<number> {
  const file = await nodeDisk.openBlocks(path, 'write');
  const bufferBytes = trace.reduce((most, { requests }) => Math.max(most, requests.buffer.length), 0);
  // Reads must not land in what is being written, and neither may be zeros, which a device can skip.
  const [readBuffer, writeBuffer] = [0, 1].map(() => randomFillSync(file.allocate(bufferBytes)));
  const inFlight: { count: number; done: Promise<void> }[] = [];
  let waiting = 0;
  const seconds = await secondsFor(async () => {
    for (const { isWrite, requests } of trace) {
      requests.buffer = isWrite ? writeBuffer : readBuffer;
      inFlight.push({ count: requests.count, done: isWrite ? file.write(requests) : file.read(requests) });
      for (waiting += requests.count; waiting > REPLAY_REQUESTS_IN_FLIGHT; waiting -= inFlight.shift()?.count ?? 0) {
        await inFlight[0].done;
      }
    }
    await Promise.all(inFlight.map(({ done }) => done));
  });
  await file.close();
  return seconds;
}

/**
 * The ORAM's throughput under eight callers with a round's accesses each, and that of its bare I/O trace. They take
 * turns, so that a disk whose speed drifts treats both alike. A replay destroys its file, so it gets a copy.
 */
export function timeReplay(job: OramJob): Promise<ReplayResult> {
  const copyPath = `${job.path}-copy`;
  return withOram(job, async (oram, meter) => {
    execFileSync('dd', [`if=${job.path}`, `of=${copyPath}`, 'bs=4M', 'iflag=direct', 'oflag=direct', 'status=none']);
    const workload = randomReads(oram, job.blocks, REPLAY_BEAM, meter);
    await timeCallers(workload, 8, 2 * job.seconds);
    const trace: Trace = [];
    meter.onBatch = (isWrite, { buffer, count, fileOffsets, bufferOffsets, lengths }): void => {
      const requests = blockRequests(buffer, count);
      for (let at = 0; at < count; at++) addRequest(requests, fileOffsets[at], bufferOffsets[at], lengths[at]);
      trace.push({ isWrite, requests });
    };
    const totals = { accesses: 0, cpuMs: 0, seconds: 0, replaySeconds: 0 };
    for (let turn = 0; turn < REPLAY_TURNS; turn++) {
      const { operations, perSecond, cpuMs } = await timeCallers(workload, 8, job.seconds / 2);
      totals.cpuMs += operations * cpuMs;
      totals.accesses += REPLAY_BEAM * operations;
      totals.seconds += operations / perSecond;
      totals.replaySeconds += await replay(copyPath, trace.splice(0));
    }
    return {
      settings: oram.settings,
      blockBytes: job.blockBytes,
      cpuMs: totals.cpuMs / totals.accesses,
      accessesPerSecond: totals.accesses / totals.seconds,
      replayedPerSecond: totals.accesses / totals.replaySeconds,
    };
  }).finally(() => rmSync(copyPath, { force: true }));
}
