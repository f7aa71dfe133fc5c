import type { Answer } from '../commit/batches.js';
import { draftBodies } from '../commit/draft-rows.js';
import { asUpserts, resolveUpdates, type Updated } from '../commit/updates.js';
import type { Writer } from '../engine/writer.js';
import type { Resources } from '../planning/capacity.js';
import { MOST_FRAME_BYTES } from '../planning/room.js';
import { frameBytesOf, NO_WRITE } from '../planning/write-route.js';
import type { CheckedUpdate } from '../schema/record-update.js';
import type { Settings } from '../schema/settings.js';
import type { Serving } from '../serving/serving.js';
import { write } from './write.js';

/** Updates, as the host may know them: how many, and whether any has a vector. */
export interface Updating {
  count: number;
  hasVector: boolean;
  resolve(serving: Serving, withVector: boolean): Promise<Updated>;
}

function admitAlike(one: Settings, other: Settings): boolean {
  const rules = ({
    maxRecordBytes,
    filterFields,
    maxTags,
    recordLayout,
    vectorType,
    sparseVectors,
  }: Settings): string =>
    JSON.stringify([maxRecordBytes, filterFields, maxTags, recordLayout, vectorType, sparseVectors]);
  return rules(one) === rules(other);
}

/** As a frame that changes the records alone. Undefined if the log has no room for that. */
async function updateBodies(writer: Writer, { count, resolve }: Updating): Promise<Answer[] | undefined> {
  const size = { ...NO_WRITE, updates: count };
  if (frameBytesOf(writer.reader.layout, size) > MOST_FRAME_BYTES) return undefined;
  await writer.makeWay(size);
  let answers: Answer[] | undefined;
  const committed = await writer.commit(async (serving, rule) => {
    const resolved = await resolve(serving, false);
    answers = resolved.answers;
    return draftBodies(serving, rule, resolved.slots, resolved.results);
  });
  return committed ? answers : undefined;
}

/** A new vector needs a new place in the index, so every record of the batch is read whole and upserted. */
async function updateWhole(writer: Writer, resources: Resources, { resolve }: Updating): Promise<Answer[]> {
  const resolved = await writer.reader.read((serving) => resolve(serving, true));
  const [written] = await write(writer, resources, [asUpserts(resolved, writer.reader.layout.settings.dimensions)]);
  if (typeof written !== 'number') throw written;
  return resolved.answers;
}

export async function commitUpdates(writer: Writer, resources: Resources, updating: Updating): Promise<Answer[]> {
  // Whether a result fits new settings is a secret, so that cannot decide whether the call waits for them.
  const pending = writer.pendingSettings;
  if (pending && !admitAlike(pending, writer.reader.layout.settings)) await writer.settle();
  const answers = updating.hasVector ? undefined : await updateBodies(writer, updating);
  return answers ?? updateWhole(writer, resources, updating);
}

/** Answers how many of each call's records existed. */
export async function update(writer: Writer, resources: Resources, calls: CheckedUpdate[][]): Promise<Answer[]> {
  const updates = calls.flat();
  if (updates.length === 0) return calls.map(() => 0);
  return commitUpdates(writer, resources, {
    count: updates.length,
    hasVector: updates.some(({ vector }) => vector),
    resolve: (serving, withVector) => resolveUpdates(serving, calls, withVector),
  });
}
