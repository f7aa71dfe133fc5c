/**
 * Answers the queries of one request: checks them all, bounds what they read, and then runs them in waves.
 */

import type { Served } from '../collections/served-collections.js';
import { Failures } from '../failures.js';
import type { LateJson } from '../http/reply.js';
import type { Call, Service } from '../http/route.js';
import { serverLimits } from '../options.js';
import type { Point } from '../qdrant/parts.js';
import { readOf, withVectorsShown } from '../qdrant/points.js';
import { checkResultsSize, type Read, ReplyMeter } from '../qdrant/reply-size.js';
import { Refusal } from '../refusal.js';
import { inTurns, mapInSteps, nextTurn, type Steps } from '../turns.js';
import { idsIn } from './examples.js';
import type { Run } from './find.js';
import { type GroupsBody, groupRounds, lookupName, readGrouping, runGrouping } from './groups.js';
import { lookupNames, type Query, type QueryBody, type QueryReading, readQuery } from './read-query.js';
import { lookUpExamples, runQuery, shownScore } from './run-query.js';
import { readsOf, type Setting, sourcePart, stagesOf } from './stage.js';

/** The most records that queries which run together may read, unless there is only one of them. */
const waveRows = 2048;

type Caller = Omit<Call<never>, 'body'>;

async function readingFor({ params, grant }: Caller, others: string[], service: Service): Promise<QueryReading> {
  for (const other of others) grant.need('read', other);
  const served = await service.collections.get(params.name);
  const lookups = new Map<string, Served>();
  for (const other of new Set(others)) lookups.set(other, await lookedUp(other, service));
  return { served, service, lookups, smallCapacity: await served.shared.smallCapacity() };
}

async function lookedUp(name: string, { collections }: Service): Promise<Served> {
  try {
    return await collections.get(name);
  } catch (error) {
    if (!(error instanceof Refusal && error.reason === 'not_found')) throw error;
    throw new Refusal('not_found', `Not found: Collection ${name} not found`);
  }
}

function queryReads({ root, view }: Query, setting: Setting): Read[] {
  const stages = stagesOf(root);
  const named = stages.flatMap(({ ranking }) => (ranking.kind === 'vectors' ? idsIn(ranking.examples) : []));
  const shown = view.isGivenBy(sourcePart(root)) ? [] : [readOf(root.rows, view)];
  return [
    ...stages.flatMap((stage) => readsOf(stage, setting, view.withVector)),
    { rows: named.length, withVector: true },
    ...shown,
  ];
}

function rowsIn(reads: Read[]): number {
  return reads.reduce((sum, { rows }) => sum + rows, 0);
}

function checkTotal(reads: Read[]): void {
  const total = rowsIn(reads);
  if (total <= serverLimits.batchResults) return;
  const limit = `A request may read at most ${serverLimits.batchResults} points in all, and this one would read ${total}.`;
  throw new Refusal('too_large', `${limit} Lower its limits, or split it.`);
}

/**
 * Queries that run together share their disk rounds, but they also fill memory and hold the thread together. So a batch
 * runs in waves. The host sees where a wave ends, so that follows from the number of rows alone.
 */
function wavesOf(queries: Query[], reads: Read[][]): Query[][] {
  const waves: Query[][] = [];
  let rows = Number.POSITIVE_INFINITY;
  for (const [position, query] of queries.entries()) {
    rows += rowsIn(reads[position]);
    if (rows > waveRows) {
      waves.push([]);
      rows = rowsIn(reads[position]);
    }
    waves[waves.length - 1].push(query);
  }
  return waves;
}

async function pointsFor(query: Query, run: Run): Promise<Point[]> {
  const { root, view, offset } = query;
  await lookUpExamples(query, run);
  const points = (await runQuery(query, run)).slice(offset);
  return withVectorsShown(points, view, { source: sourcePart(root), rows: root.rows }, run.served);
}

function* readAll(bodies: QueryBody[], reading: QueryReading): Steps<Query[]> {
  const queries: Query[] = [];
  for (const body of bodies) queries.push(yield* readQuery(body, reading));
  return queries;
}

export async function answerQueries(caller: Caller, bodies: QueryBody[], service: Service): Promise<LateJson[][]> {
  const reading = await readingFor(caller, bodies.flatMap(lookupNames), service);
  const queries = await inTurns(readAll(bodies, reading));
  const reads = queries.map((query) => queryReads(query, reading));
  checkTotal(reads.flat());
  await checkResultsSize(reads, reading.served, service.options);
  const run = { ...reading, failures: new Failures() };
  const meter = new ReplyMeter(reads.flat(), reading.served, service.options, run.failures);
  const answer = async (query: Query): Promise<LateJson[]> => {
    const points = await meter.admit(await run.failures.attempt(() => pointsFor(query, run), []));
    return points.map((point) => query.view.show(point, shownScore(point, query.root)));
  };
  const answers: LateJson[][] = [];
  for (const wave of wavesOf(queries, reads)) {
    if (answers.length > 0) await nextTurn();
    answers.push(...(await Promise.all(await inTurns(mapInSteps(wave, answer)))));
  }
  run.failures.throwFirst();
  return answers;
}

export async function answerGroups(caller: Caller, body: GroupsBody, service: Service): Promise<object[]> {
  const others = [...lookupNames(body), lookupName(body)].filter((other) => other !== undefined);
  const reading = await readingFor(caller, others, service);
  const grouping = await inTurns(readGrouping(body, reading));
  const reads = Array<Read[]>(groupRounds).fill(queryReads(grouping.query, reading)).flat();
  checkTotal(reads);
  await checkResultsSize([reads], reading.served, service.options);
  const { lookup, count } = grouping;
  if (lookup) await checkResultsSize([[readOf(count, lookup.view)]], lookup.served, service.options);
  const run = { ...reading, failures: new Failures() };
  await lookUpExamples(grouping.query, run);
  const groups = await runGrouping(grouping, run);
  run.failures.throwFirst();
  return groups;
}
