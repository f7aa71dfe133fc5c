import type { Command } from 'commander';
import { type Effort, plan } from '../../index.js';
import { type Ceiling, ceilingOf, type Hardware, type Machine, machineFor, paperHardware } from '../machine-cost.js';
import { addExamples, parseCount, parsePositiveNumber, parseSize } from '../options/arguments.js';
import {
  addEffortOptions,
  addSettingOptions,
  effortOf,
  metricOption,
  type SettingFlags,
  settingsOf,
} from '../options/settings.js';
import { printJson, printLine } from '../output/output.js';
import { planFacts } from '../output/plan-output.js';
import { type Fact, printFacts } from '../output/table.js';
import { counted, formatBytes, formatCount, formatRounded } from '../output/units.js';

interface Flags extends SettingFlags, Partial<Effort>, Hardware {
  count: number;
  dimensions: number;
  meanRecordBytes?: number;
  largestRecordBytes?: number;
  meanMetadataBytes?: number;
  json?: boolean;
}

export function addPlanCommand(program: Command): void {
  const command = program
    .command('plan')
    .description('estimate the memory, disk and cost of a collection, before any data exists')
    .requiredOption('--count <n>', 'how many records, such as 20M', parseCount)
    .requiredOption('--dimensions <n>', "the vectors' length", parseCount)
    .option('--mean-record-bytes <size>', "the records' mean size, which sizes packed ones", parseSize)
    .option('--largest-record-bytes <size>', 'the size of the largest', parseSize)
    .option('--mean-metadata-bytes <size>', 'the mean size of id and metadata, which sizes --auto-filter', parseSize)
    .option('--json', 'print the estimates as JSON')
    .action(showPlan);
  addEffortOptions(addSettingOptions(command.optionsGroup('Settings:').addOption(metricOption())));
  command
    .optionsGroup("The machine, with prices in dollars a month (default: the paper's):")
    .option('--ssd-iops <n>', 'requests a second of one SSD unit', parseCount, paperHardware.ssdIops)
    .option('--ssd-read <size>', 'bytes that it reads a second', parseSize, paperHardware.ssdRead)
    .option('--ssd-write <size>', 'bytes that it writes a second', parseSize, paperHardware.ssdWrite)
    .option('--ssd-size <size>', 'bytes that it holds', parseSize, paperHardware.ssdSize)
    .option('--ssd-price <dollars>', 'its price', parsePositiveNumber, paperHardware.ssdPrice)
    .option('--ssd-units <n>', 'the fewest units to rent', parseCount, paperHardware.ssdUnits)
    .option('--vcpus <n>', 'processors to rent', parseCount, paperHardware.vcpus)
    .option('--vcpu-price <dollars>', 'the price of one', parsePositiveNumber, paperHardware.vcpuPrice)
    .option('--memory-price <dollars>', 'the price of 1 GB', parsePositiveNumber, paperHardware.memoryPrice);
  addExamples(
    command,
    'onyx plan --count 20M --dimensions 768 --vector-type float16 --record-layout packed --mean-record-bytes 900',
    'onyx plan --count 1B --dimensions 128 --ssd-iops 1M --ssd-read 6GB --ssd-write 3GB --ssd-size 3.84TB --ssd-price 90',
  );
}

async function showPlan(flags: Flags): Promise<void> {
  const { count, dimensions, meanRecordBytes, largestRecordBytes } = flags;
  const effort = effortOf(flags);
  const planned = plan({
    count,
    dimensions,
    meanRecordBytes,
    largestRecordBytes,
    meanMetadataBytes: flags.meanMetadataBytes,
    ...settingsOf(flags),
    ...(Object.keys(effort).length > 0 && { effort }),
  });
  const machine = machineFor(planned, flags);
  const ceiling = ceilingOf(planned, machine, flags);
  if (flags.json) return printJson({ ...planned, estimate: { machine, ssdCeiling: ceiling ?? null } });
  const bytes = flags.recordLayout === 'packed' ? meanRecordBytes : (flags.maxRecordBytes ?? largestRecordBytes);
  const size = bytes ? `${formatCount(bytes)} B` : 'the default record size';
  await printLine(`Estimates for ${counted(count, 'record')} of ${counted(dimensions, 'dimension')} and ${size}:\n`);
  await printFacts([...planFacts(planned), ...costFacts(machine, ceiling, flags)]);
  if (ceiling)
    await printLine("\nThe last two are the SSD's ceiling. They leave out the processor, which may allow less.");
}

function costFacts(machine: Machine, ceiling: Ceiling | undefined, hardware: Hardware): Fact[] {
  const parts = [
    counted(machine.vcpus, 'vCPU'),
    `${formatCount(machine.memoryGigabytes)} GB`,
    counted(machine.ssdUnits, 'SSD unit'),
  ];
  const speeds = `${formatBytes(hardware.ssdRead)}/s read, ${formatBytes(hardware.ssdWrite)}/s write`;
  const facts: Fact[] = [
    ['SSD unit', `${formatBytes(hardware.ssdSize)}, ${formatCount(hardware.ssdIops)} requests/s, ${speeds}`],
    ['machine', `${parts.join(', ')}: $${machine.dollarsPerMonth.toFixed(2)} a month`],
  ];
  if (ceiling === undefined) return facts;
  return [
    ...facts,
    ['queries a second', `at most ${formatRounded(ceiling.queriesPerSecond)}, limited by ${ceiling.limitedBy}`],
    ['queries a dollar', `at most ${formatRounded(ceiling.queriesPerDollar)}`],
  ];
}
