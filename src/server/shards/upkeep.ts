/**
 * What is done to a sharded collection as a whole: describing it, and changing its settings.
 */

import type { CollectionInfo, SettingChanges, Settings, TuneOptions, TuneResult, VerifyResult } from '../../index.js';
import { sum } from '../../sum.js';
import { partProperty } from '../calls/protocol.js';
import { vectorRow } from '../calls/rows.js';
import type { Parts } from './parts.js';
import { allAnswers } from './shard.js';

function totalOf<Figures extends object>(all: Figures[]): Figures {
  const keys = Object.keys(all[0]) as (keyof Figures)[];
  return Object.fromEntries(keys.map((key) => [key, sum(all.map((figures) => Number(figures[key] ?? 0)))])) as Figures;
}

/** Sizes and costs are the sums over the shards. Settings, effort and back end are the first shard's. */
export function info({ infos, settings }: Parts): CollectionInfo {
  const rounds = Math.max(...infos.map(({ query }) => query.rounds));
  return {
    ...infos[0],
    settings,
    mode: infos.every(({ mode }) => mode === 'small') ? 'small' : 'graph',
    capacity: sum(infos.map(({ capacity }) => capacity)),
    memory: totalOf(infos.map(({ memory }) => memory)),
    disk: totalOf(infos.map(({ disk }) => disk)),
    query: { ...totalOf(infos.map(({ query }) => query)), rounds },
    background: infos.find(({ background }) => background)?.background,
  };
}

/** A change of layout or of index resets these too. */
const impliedSettings = ['index', 'maxRecordBytes', 'effort', 'hintBytes'];

function undoing(changes: SettingChanges, before: Settings): SettingChanges {
  const names = [...Object.keys(changes), ...impliedSettings] as (keyof Settings)[];
  return Object.fromEntries(names.map((name) => [name, before[name] ?? null]));
}

/**
 * The first shard's settings are the ones that routers go by, so it changes last: if this router dies halfway, the change
 * still looks undone, and is made again when it is asked for again. If a shard refuses, those that had agreed change back.
 */
export async function configure(parts: Parts, changes: SettingChanges): Promise<void> {
  const changed: number[] = [];
  const change = async (index: number): Promise<void> => {
    const properties = { ...changes.properties, [partProperty]: parts.partAt(index) };
    await parts.one(index, {
      call: 'configure',
      changes: { ...changes, ...(changes.properties !== undefined && { properties }) },
    });
    changed.push(index);
  };
  try {
    await allAnswers(parts.infos.slice(1).map((_, index) => change(index + 1)));
    await change(0);
  } catch (error) {
    const undo = (index: number): Promise<unknown> =>
      parts.one(index, { call: 'configure', changes: undoing(changes, parts.infos[index].settings) });
    await Promise.allSettled(changed.map(undo));
    throw error;
  }
}

/** Each shard finds the effort that its own records need. The result is that of the shard which did worst. */
export async function tune(parts: Parts, { recall, k, queries }: TuneOptions): Promise<TuneResult> {
  const replies = await parts.all<TuneResult>({
    head: { call: 'tune', options: { recall, k } },
    rows: queries?.map(vectorRow),
  });
  const byOutcome = (one: TuneResult, other: TuneResult): number =>
    one.recall - other.recall || other.curve.length - one.curve.length;
  return replies.map(({ head }) => head).sort(byOutcome)[0];
}

export async function verify(parts: Parts): Promise<VerifyResult> {
  return totalOf((await parts.all<VerifyResult>({ head: { call: 'verify' } })).map(({ head }) => head));
}
