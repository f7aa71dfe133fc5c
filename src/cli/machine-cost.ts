import type { Plan } from '../index.js';

/** One unit of SSD, and monthly prices in dollars. */
export interface Hardware {
  ssdIops: number;
  /** Bytes a second. */
  ssdRead: number;
  ssdWrite: number;
  ssdSize: number;
  ssdPrice: number;
  /** The fewest units to rent. More are added if the data needs them. */
  ssdUnits: number;
  vcpus: number;
  vcpuPrice: number;
  /** For one GB. */
  memoryPrice: number;
}

/** The resource unit and prices of section 6.1 of "Onyx: Cost-Efficient Disk-Oblivious ANN Search" (arXiv:2604.20401). */
export const paperHardware: Hardware = {
  ssdIops: 85_000,
  ssdRead: 330e6,
  ssdWrite: 175e6,
  ssdSize: 187.5e9,
  ssdPrice: 6.75,
  ssdUnits: 1,
  vcpus: 1,
  vcpuPrice: 12.2,
  memoryPrice: 1.2,
};

/** The paper's unit has this much memory, so no smaller machine is priced. */
const leastMemoryGigabytes = 4;
/** Left for Node and the operating system, beside the collection's own arrays. */
const systemGigabytes = 1;
const secondsPerMonth = 730 * 3600;

export interface Machine {
  vcpus: number;
  memoryGigabytes: number;
  ssdUnits: number;
  dollarsPerMonth: number;
}

/** The most that the SSD allows. The processor may allow less. */
export interface Ceiling {
  limitedBy: 'requests' | 'reads' | 'writes';
  queriesPerSecond: number;
  queriesPerDollar: number;
}

/**
 * The smallest machine of this hardware on which the collection can be built and can grow. A rewrite runs while the old
 * version serves, so for a time there are two of everything, beside what the build itself needs.
 */
export function machineFor({ memory, disk }: Plan, hardware: Hardware): Machine {
  // The old snapshot, its log, and the new one; the old trees, the new ones, and the scratch files of their load.
  const diskBytes = 3 * disk.vaultBytes + 3 * disk.treeBytes;
  const memoryBytes = memory.usedBytes + Math.max(memory.buildBytes, memory.usedBytes);
  const ssdUnits = Math.max(hardware.ssdUnits, Math.ceil(diskBytes / hardware.ssdSize));
  const memoryGigabytes = Math.max(leastMemoryGigabytes, Math.ceil(memoryBytes / 1e9 + systemGigabytes));
  const dollarsPerMonth =
    hardware.vcpus * hardware.vcpuPrice + memoryGigabytes * hardware.memoryPrice + ssdUnits * hardware.ssdPrice;
  return { vcpus: hardware.vcpus, memoryGigabytes, ssdUnits, dollarsPerMonth };
}

/** The tightest of the SSD's three limits, or undefined if a query does not touch the disk. */
export function ceilingOf({ query }: Plan, machine: Machine, hardware: Hardware): Ceiling | undefined {
  if (query.requests === 0) return undefined;
  const limits: [Ceiling['limitedBy'], number][] = [
    ['requests', hardware.ssdIops / query.requests],
    ['reads', hardware.ssdRead / query.readBytes],
    ['writes', hardware.ssdWrite / query.writeBytes],
  ];
  const [limitedBy, perUnit] = limits.reduce((tightest, limit) => (limit[1] < tightest[1] ? limit : tightest));
  const queriesPerSecond = perUnit * machine.ssdUnits;
  return {
    limitedBy,
    queriesPerSecond,
    queriesPerDollar: (queriesPerSecond * secondsPerMonth) / machine.dollarsPerMonth,
  };
}
