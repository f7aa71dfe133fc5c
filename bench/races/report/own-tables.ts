// The tables of what Onyx alone costs.
import { PAPER_SETS } from '../../live/paper-sets.js';
import { effortText, figure, table } from '../../report/markdown.js';
import { EVERY_SET } from '../entries.js';
import type { RaceResults } from '../results.js';
import { givenBytes, importSeconds, median, planErrors, setLabel, spread, valuesOf } from './figures.js';

const PROFILE_LINES = 5;

function percent(share: number): string {
  return `${Math.round(100 * share)}%`;
}

/** One line for each shape of data, with the costs that a user asks about first. */
function shapes(results: RaceResults): string {
  const { sets, disks, serving, defaults } = results;
  const measured = [...EVERY_SET, 'large'].filter((set) => `${set}/onyx` in defaults);
  const rows = measured.map((set) => {
    const [key, { count, dimensions, textBytes }] = [`${set}/onyx`, sets[set]];
    const { recall, readBytes, writeBytes } = defaults[key];
    const text = textBytes > 0 ? `, ${Math.round(textBytes / count)} B of text` : '';
    return [
      ...[setLabel(set), `${count.toLocaleString('en-US')} × ${dimensions}${text}`],
      ...[givenBytes(results, set) / 1e6, disks[key] / 1e6, median(importSeconds(results, set, 'onyx'))],
      ...[recall.toFixed(3), serving[key]?.timing.perSecond, serving[key]?.peakResidentBytes / 1e6],
      `${figure(readBytes / 1000)} + ${figure(writeBytes / 1000)}`,
    ];
  });
  const sizes = ['data, MB', 'disk, MB', 'import, s'];
  return table(['set', 'records', ...sizes, 'recall', 'searches/s', 'memory, MB', 'read + written, kB'], rows);
}

function float32({ disks, defaults }: RaceResults): string {
  const sets = EVERY_SET.filter((set) => `${set}/onyx-float32` in defaults && `${set}/onyx` in defaults);
  if (sets.length === 0) return 'Not measured.';
  const moved = (key: string): number => defaults[key].readBytes + defaults[key].writeBytes;
  const range = (of: (key: string) => number): string => {
    const ratios = sets.map((set) => of(`${set}/onyx-float32`) / of(`${set}/onyx`));
    return `${figure(Math.min(...ratios))} to ${figure(Math.max(...ratios))}`;
  };
  return `With \`float32\` vectors, the disk is ${range((key) => disks[key])} times as large, and a search moves ${range(moved)} times the bytes (on ${sets.join(', ')}).`;
}

function filters({ filters: all }: RaceResults): string {
  const least = Object.entries(all).map(
    ([set, recalls]) => `${Math.min(...Object.values(recalls)).toFixed(3)} on ${set}`,
  );
  if (least.length === 0) return 'Not measured.';
  return `Under filters that match 50%, 1% or 0.1%, spread or in one region, the least recall is ${least.join(' and ')}.`;
}

function planAgainstRuns(results: RaceResults): string {
  const errors = Object.keys(results.defaults).map((key) => planErrors(results, key));
  if (errors.length === 0) return 'Not measured.';
  const worst = Math.max(...errors.flatMap(({ disk, traffic }) => [Math.abs(disk), Math.abs(traffic)]));
  const memory = errors.map((error) => 1 + error.memory);
  const [least, most] = [Math.min(...memory), Math.max(...memory)].map(percent);
  return `In these runs its disk and traffic were within ${Math.ceil(100 * worst)}%. Its memory leaves out Node's heap, and was ${least} to ${most} of what the process gained.`;
}

function growth({ growth: all }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([set, { growing, churning }]) =>
    Object.entries({ growing, churning }).flatMap(([stage, { upserts: count, seconds, writes, searches }]) =>
      Object.entries({ writes, searches }).map(([kind, { failures, medianMs, p99Ms, p999Ms, longestMs }]) => [
        kind === 'writes' ? `${setLabel(set)}, ${stage} at ${figure(count / seconds)} records/s` : '',
        ...[kind, failures, medianMs, p99Ms, p999Ms, longestMs],
      ]),
    ),
  );
  return table(['stage', 'calls', 'failed', 'median, ms', 'p99', 'p99.9', 'longest'], rows);
}

function upkeep({ turnovers, checkpoints, crashes }: RaceResults): string {
  const replaced = Object.entries(turnovers).map(([key, { writtenBytes, entryBytes, recallBefore, recallAfter }]) => [
    `replacing every record twice${key.endsWith('/onyx') ? '' : ', in release 1.0'}`,
    setLabel(key.split('/')[0]),
    `${figure(writtenBytes / 1000)} kB written for each entry of ${figure(entryBytes / 1000)} kB; recall ${recallBefore.toFixed(3)}, then ${recallAfter.toFixed(3)}`,
  ]);
  const folded = Object.entries(checkpoints).map(([set, runs]) => [
    'a checkpoint',
    setLabel(set),
    `${spread(
      runs.map(({ seconds }) => seconds),
      ' s',
    )}; searches' p99 is ${spread(
      runs.map(({ during }) => during.p99Ms),
      ' ms',
    )}, and ${spread(
      runs.map(({ idle }) => idle.p99Ms),
      ' ms',
    )} when idle`,
  ]);
  const loaded = Object.entries(crashes).map(([set, runs]) => [
    'the first search after `SIGKILL`',
    setLabel(set),
    `${spread(
      runs.map(({ loadSeconds }) => loadSeconds),
      ' s',
    )} from a cold cache; \`dd\` copies the same files in ${spread(
      runs.map(({ copySeconds }) => copySeconds),
      ' s',
    )}`,
  ]);
  return table(['work', 'set', 'cost'], [...replaced, ...folded, ...loaded]);
}

function scale({ scale: all, imports }: RaceResults): string {
  const rows = Object.entries(all).flatMap(([set, { searched, upserted, reopened }]) => {
    const latency = (size: 'large' | 'small'): string =>
      `${spread(valuesOf(searched?.[size], 'medianMs'), ' ms')} at ${effortText(searched?.[size].effort ?? {})}`;
    const parts: [string, { peakResidentBytes: number } | undefined, string][] = [
      ['import', imports[`${set}/onyx`]?.[0], 'as above'],
      [
        'search at a recall of 0.90',
        searched,
        `${latency('large')}; on ${figure(searched?.smallCount)} records, ${latency('small')}`,
      ],
      ['upsert', upserted, `${figure(upserted?.upserts)} records in ${figure(upserted?.seconds)} s`],
      ['kill and reopen', reopened, `${figure(reopened?.loadSeconds)} s, then a recall of ${figure(reopened?.recall)}`],
    ];
    return parts.flatMap(([step, part, text]) => (part ? [[step, text, part.peakResidentBytes / 1e6]] : []));
  });
  return table(['step', 'result', 'peak memory, MB'], rows);
}

function plans({ plans: all }: RaceResults): string {
  const diskOf = (key: string): number => all[key].disk.vaultBytes + all[key].disk.treeBytes;
  const rows = Object.entries(PAPER_SETS).flatMap(([name, { count, dimensions, memoryBytes, diskBytes }]) => {
    if (!(`${name}/float32` in all)) return [];
    const memory = [all[`${name}/float32`].memory.usedBytes, memoryBytes];
    const disk = [diskOf(`${name}/float32`), diskOf(`${name}/float16`), diskBytes];
    return [[`${name}, ${count / 1e6}M × ${dimensions}`, ...[...memory, ...disk].map((bytes) => bytes / 1e9)]];
  });
  return table(['set', 'memory, GB', "the paper's", 'disk, GB', 'with `float16`', "the paper's"], rows);
}

function profiles({ profiles: all }: RaceResults): string {
  const rows = Object.entries(all).map(([key, profile]) => {
    const top = profile
      .slice(0, PROFILE_LINES)
      .map(({ name, share }) => `${percent(share)} \`${name.replace('native code under ', '')}\``);
    return [`${key.split('/')[1]} on ${setLabel(key.split('/')[0])}`, top.join(', ')];
  });
  return table(['work', "the main thread's time, with the native code that each calls"], rows);
}

function replays({ replays: all }: RaceResults): string {
  const shares = Object.entries(all).map(
    ([key, { accessesPerSecond, replayedPerSecond }]) =>
      `${percent(accessesPerSecond / replayedPerSecond)} for the ${key.split('/')[1]} tree`,
  );
  if (shares.length === 0) return 'Not measured.';
  return `Against a replay of its own requests that does nothing else, a tree's speed on passages is ${shares.join(' and ')}.`;
}

function hardness({ hardness: all }: RaceResults): string {
  const efforts = Object.values(all).flat();
  if (efforts.length === 0) return 'Not measured.';
  const recalls = efforts.map(({ generated }) => generated);
  const verdict = efforts.every(({ real, generated }) => generated <= real) ? 'no easier' : '**easier**';
  return `Efforts that reach 0.95 on passages-mpnet reach ${Math.min(...recalls).toFixed(2)} to ${Math.max(...recalls).toFixed(2)} on as many rows of wide, so wide is ${verdict} at equal size.`;
}

export const OWN_TABLES = {
  ...{ shapes, float32, filters, 'plan-errors': planAgainstRuns },
  ...{ growth, upkeep, scale, plans, profiles, replays, hardness },
};
