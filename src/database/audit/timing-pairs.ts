// The timing audit's made-up collections, and its pairs of calls. The two kinds of each pair agree in all that is public.
import type { Random } from '../../crypto/random.js';
import type { IndexName, NewRecord, SearchOptions } from '../api/types.js';
import type { Engine } from '../engine/engine.js';
import { checkGet, get } from '../operations/get.js';
import { query } from '../operations/query.js';
import { checkQuery } from '../operations/query-request.js';
import { checkSearch, search } from '../operations/search.js';
import { checkBatch, write } from '../operations/write.js';
import type { Resources } from '../planning/capacity.js';
import type { CheckedRecord } from '../schema/record.js';
import { checkSettings } from '../schema/settings.js';
import type { MakeCollection } from './scratch.js';

const DIMENSIONS = 64;
/** One record in this many has the rare tag, and a rare word of its own kind. */
const RARITY = 1000;
/** The records of each small tenant. The large one has a quarter of all. */
const SMALL_TENANT = 20;
/** The emptier of the two collections that are rebuilt has one live record for this many. */
const EMPTINESS = 16;
const LONG_TEXT = ' and so the long record goes on'.repeat(90);
const LONG_METADATA = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`field${index}`, index]));

export type Call = () => Promise<unknown>;

export interface Pair {
  name: string;
  title: string;
  /** Which number of trials it gets. */
  length: 'call' | 'planted' | 'checkpoint' | 'build';
  /** Makes the arguments of a call of either kind, which is not timed, and returns the call. */
  prepare(isFirstKind: boolean): Call;
}

export interface Stage {
  index: IndexName;
  records: number;
  /** The capacity of the two collections that are rebuilt. */
  rebuiltRecords: number;
  /** The most records that the pairs add. */
  added: number;
  random: Random;
  resources: Resources;
  signal: AbortSignal | undefined;
  /** The planted leak: work that nothing has allowed for. */
  dawdle(): void;
}

function vectorOf(random: Random): Float32Array {
  return new Float32Array(DIMENSIONS).map(() => random.below(2001) / 1000 - 1);
}

/** Odd numbers are long, unless it is said otherwise. */
function recordOf({ random }: Stage, number: number, isLong = number % 2 === 1): NewRecord {
  const tag = number % RARITY === 0 ? 'rare' : number % 4 < 2 ? 'common' : 'other';
  const tenant = number % 4 === 0 ? 'large' : `small${Math.floor(number / SMALL_TENANT)}`;
  const text = `usual word${number % RARITY}${isLong ? LONG_TEXT : ''}`;
  return { id: number, vector: vectorOf(random), text, metadata: { tag, tenant, ...(isLong && LONG_METADATA) } };
}

function checked(count: number, recordAt: (number: number) => NewRecord): CheckedRecord[] {
  return checkBatch({ upsert: Array.from({ length: count }, (_, number) => recordAt(number)) }, DIMENSIONS).records;
}

function getting({ reader }: Engine, id: number): Call {
  return () => {
    const request = checkGet([id], {});
    return reader.read((serving) => get(serving, request));
  };
}

function callPairs(stage: Stage, engine: Engine): Pair[] {
  const { random, records, resources } = stage;
  const { reader } = engine;
  const searching = (options: SearchOptions, before?: () => void): Call => {
    const vector = vectorOf(random);
    return () => {
      before?.();
      const request = checkSearch(vector, options, DIMENSIONS);
      return reader.read((serving) => search(serving, request));
    };
  };
  const querying =
    (text: string): Call =>
    () => {
      const request = checkQuery({ text }, DIMENSIONS);
      return reader.read((serving) => query(serving, request));
    };
  const upserting =
    (record: NewRecord): Call =>
    () => {
      const batch = checkBatch({ upsert: [record] }, DIMENSIONS);
      return engine.write((writer) => write(writer, resources, [batch]));
    };
  const stored = (isLong = random.below(2) === 1): number => 2 * random.below(records / 2) + Number(isLong);
  const smallTenant = (): string => `small${random.below(Math.floor(records / SMALL_TENANT))}`;
  let unused = records;
  const pair = (name: string, title: string, prepare: Pair['prepare']): Pair => ({
    name,
    title,
    length: 'call',
    prepare,
  });
  return [
    pair('control', 'control: the same search twice', () => searching({})),
    pair('filter', 'search: rare / common filter', (isRare) =>
      searching({ filter: { tag: isRare ? 'rare' : 'common' } }),
    ),
    pair('tenant', 'search: small / large tenant', (isSmall) =>
      searching({ filter: { tenant: isSmall ? smallTenant() : 'large' } }),
    ),
    pair('words', 'query: rare / common word', (isRare) => querying(isRare ? `word${random.below(RARITY)}` : 'usual')),
    pair('hit', 'get: hit / miss', (isHit) => getting(engine, stored() + (isHit ? 0 : 2 * records + stage.added))),
    pair('length', 'get: short / long record', (isShort) => getting(engine, stored(!isShort))),
    pair('newId', 'upsert: new / existing id', (isNew) =>
      upserting(recordOf(stage, isNew ? unused++ : stored(false), false)),
    ),
    pair('writtenLength', 'upsert: short / long record', (isShort) => upserting(recordOf(stage, unused++, !isShort))),
    {
      ...pair('planted', 'planted leak: search / slowed search', (isPlain) =>
        searching({}, isPlain ? undefined : stage.dawdle),
      ),
      length: 'planted',
    },
  ];
}

/** Both collections are given as many records. In the emptier one, ids repeat. */
async function upkeepPairs(stage: Stage, make: MakeCollection): Promise<Pair[]> {
  const { index, rebuiltRecords: capacity, signal } = stage;
  const settings = checkSettings({ dimensions: DIMENSIONS, index, capacity, maxRecordBytes: 256 });
  const holding = (live: number): Promise<Engine> =>
    make(
      settings,
      checked(capacity, (number) => recordOf(stage, number % live, false)),
      signal,
    );
  const [emptier, full] = [await holding(capacity / EMPTINESS), await holding(capacity)];
  const build: Pair = {
    name: 'build',
    title: 'build: few / many live records',
    length: 'build',
    prepare: (hasFew) => () => (hasFew ? emptier : full).write((writer) => writer.rewrite({ sizing: 'fit' })),
  };
  const checkpoint: Pair = {
    name: 'checkpoint',
    title: 'checkpoint: few / many live records',
    length: 'checkpoint',
    prepare: (hasFew) => () => (hasFew ? emptier : full).write((writer) => writer.upkeepNow('checkpoint')),
  };
  // A graph has no checkpoints.
  return index === 'graph' ? [build] : [checkpoint, build];
}

/** Makes the collections. `probe` is one fixed call. */
export async function setStage(stage: Stage, make: MakeCollection): Promise<{ pairs: Pair[]; probe: Call }> {
  const { index, records, added, signal } = stage;
  const filterFields = { tag: 'keyword', tenant: 'keyword' } as const;
  const settings = checkSettings({
    dimensions: DIMENSIONS,
    index,
    capacity: records + added,
    filterFields,
    textIndex: true,
    maxRecordBytes: 4096,
  });
  const engine = await make(
    settings,
    checked(records, (number) => recordOf(stage, number)),
    signal,
  );
  return { pairs: [...callPairs(stage, engine), ...(await upkeepPairs(stage, make))], probe: getting(engine, 0) };
}
