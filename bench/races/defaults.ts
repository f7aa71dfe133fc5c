import * as onyx from '../../dist/index.js';
import { loadQuestions, type PreparedSet, recallOf } from '../data/prepared-set.js';
import { streamTexts } from '../data/records.js';
import { tenantOf } from '../data/tenants.js';
import { peakResidentBytes } from '../measure/timing.js';
import { type Traffic, TrafficCounter } from '../measure/traffic.js';
import { COLLECTION } from '../ours/database.js';
import { foundIn, openDatabase } from '../systems/collection.js';
import { onyxSettings } from '../systems/onyx.js';
import type { Place } from '../systems/system.js';

/** What a search does when it is given no effort. The traffic is that of one search, with its evictions. */
export interface Defaults extends Traffic {
  effort: object;
  recall: number;
  /** How far opening the collection and searching it raised the process's peak. */
  addedResidentBytes: number;
  /** What `plan` foresees, from what a user would know before the import. */
  planned: onyx.Plan;
}

async function recordSizes({ text, count }: PreparedSet): Promise<Partial<onyx.PlanRequest>> {
  if (!text) return {};
  let [id, total, largestRecordBytes] = [0, 0, 0];
  for await (const each of streamTexts(text.path, count)) {
    const bytes = onyx.recordBytes({ id, text: each, metadata: { tenant: tenantOf(id++) } });
    total += bytes;
    largestRecordBytes = Math.max(largestRecordBytes, bytes);
  }
  return { meanRecordBytes: Math.round(total / count), largestRecordBytes };
}

export async function measureDefaults({
  place,
  vectorType,
}: {
  place: Place;
  vectorType: 'float16' | 'float32';
}): Promise<Defaults> {
  const { set } = place;
  const [questions, traffic] = [loadQuestions(set), new TrafficCounter()];
  const residentBefore = process.memoryUsage.rss();
  const database = await openDatabase(onyx, place, { onIo: traffic.onIo });
  const collection = await database.collection(COLLECTION);
  const search = async (query: Float32Array): Promise<number[]> =>
    foundIn(await collection.search(query)).map(({ row }) => row);
  // What opening the collection reads is no part of a search.
  await search(questions.queries[0]);
  traffic.reset();
  const recall = await recallOf(questions, search);
  const measured = {
    ...traffic.per(questions.queries.length),
    addedResidentBytes: peakResidentBytes() - residentBefore,
  };
  const { effort } = await collection.info();
  await database.close();
  const planned = onyx.plan({ ...onyxSettings(set, vectorType), count: set.count, ...(await recordSizes(set)) });
  return { effort, recall, ...measured, planned };
}
