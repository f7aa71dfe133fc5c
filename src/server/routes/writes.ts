import { type Metadata, type NewRecord, OnyxError, type RecordUpdate, recordBytes } from '../../index.js';
import { everything, readFilter } from '../qdrant/filter.js';
import { readId } from '../qdrant/ids.js';
import { checkKeyCount, checkPayload, splitPayload } from '../qdrant/payload.js';
import { checkBatchSize, readIds } from '../qdrant/points.js';
import { schemas } from '../qdrant/schemas.js';
import { pickOwnVector, readDenseVector } from '../qdrant/vectors.js';
import { malformed, Refusal, refuseFeatures, unsupported } from '../refusal.js';
import { type Route, route } from '../route.js';
import type { Served } from '../served-collections.js';
import { inTurns, mapInSteps, type Steps } from '../turns.js';

interface Point {
  id: unknown;
  vector?: unknown;
  /** Qdrant's other spelling of `vector`. */
  vectors?: unknown;
  payload?: Metadata | null;
}

interface UpsertBody {
  points?: Point[] | null;
  batch?: { ids: unknown[]; vectors: unknown; payloads?: (Metadata | null)[] | null } | null;
  update_mode?: unknown;
}

interface Selector {
  points?: unknown[] | null;
  filter?: unknown;
}

interface PayloadBody extends Selector {
  payload: Metadata;
  keys: string[];
}

type Change = Omit<RecordUpdate, 'id'>;

/** Every write is durable before its reply, whatever `wait` says. */
export const completed = Object.freeze({ operation_id: 0, status: 'completed' });

const path = '/collections/:name/points';

function recordOf(id: unknown, vector: unknown, payload: Metadata | null | undefined, served: Served): NewRecord {
  checkPayload(payload);
  const contents = payload && splitPayload(payload, served);
  return { id: readId(id, served.state), vector: readDenseVector(vector, served), ...contents };
}

function readPoint({ id, vector, vectors, payload }: Point, served: Served): NewRecord {
  const given = vector ?? vectors;
  if (given == null) throw malformed('a point needs a `vector`.');
  return recordOf(id, pickOwnVector(given, served), payload, served);
}

function readRecords(body: UpsertBody, served: Served): Steps<NewRecord[]> {
  refuseFeatures(body, ['update_filter', 'shard_key']);
  if ((body.update_mode ?? 'upsert') !== 'upsert') throw unsupported('an `update_mode` other than upsert');
  const { points, batch } = body;
  if (points && !batch) {
    checkBatchSize(points.length);
    return mapInSteps(points, (point) => readPoint(point, served));
  }
  if (points || !batch) throw malformed('an upsert takes either `points` or `batch`.');
  const { ids, payloads } = batch;
  checkBatchSize(ids.length);
  const vectors = pickOwnVector(batch.vectors, served);
  if (!Array.isArray(vectors) || vectors.length !== ids.length || (payloads ?? ids).length !== ids.length) {
    throw malformed('a `batch` needs as many vectors, and payloads if it has any, as ids.');
  }
  return mapInSteps(ids, (id, index) => recordOf(id, vectors[index], payloads?.[index], served));
}

async function deletePoints(body: Selector, served: Served): Promise<void> {
  refuseFeatures(body, ['shard_key']);
  if ((body.points == null) === (body.filter == null)) throw malformed('a delete takes either `points` or `filter`.');
  if (body.points) await served.collection.delete(readIds(body.points, served));
  else await served.collection.deleteWhere(readFilter(body.filter, served) ?? everything);
}

/** The library copies a change once for each id, so one that fits no point is refused before that. */
function checkChange({ text, metadata }: Change, { settings: { maxRecordBytes } }: Served): void {
  checkPayload(metadata);
  const bytes = recordBytes({ text: text ?? undefined, metadata });
  if (bytes <= maxRecordBytes) return;
  throw new OnyxError('TOO_LARGE', `The payload takes ${bytes} bytes, but maxRecordBytes is ${maxRecordBytes}.`);
}

async function updatePayloads(body: Selector, change: Change, served: Served): Promise<void> {
  refuseFeatures(body, ['shard_key']);
  // It would rewrite as many records as match, and the host must not learn how many that is.
  if (body.filter != null) throw unsupported('changing payloads by `filter`', 'Scroll for the ids, and pass `points`.');
  if (body.points == null) throw malformed('name the points to change in `points`.');
  const ids = readIds(body.points, served);
  checkChange(change, served);
  await served.collection.update(ids.map((id) => ({ id, ...change })));
  const missing = new Set(ids).size - (await served.collection.count({ $id: { $in: ids } }));
  if (missing === 0) return;
  const which =
    ids.length === 1 ? `id ${ids[0]} found` : `id found for ${missing} of these ids; the others were changed`;
  throw new Refusal('missing_point', `Not found: No point with ${which}`);
}

function replaceKeys(body: PayloadBody, served: Served): Change {
  refuseFeatures(body, ['key']);
  return { unset: true, text: null, ...splitPayload(body.payload, served) };
}

/** As in Qdrant, setting a key to null removes it. A null deeper down, or in a whole new payload, is kept. */
function setKeys(body: PayloadBody, served: Served): Change {
  refuseFeatures(body, ['key']);
  const entries = Object.entries(body.payload);
  const unset = entries.filter(([, value]) => value === null).map(([key]) => key);
  checkKeyCount(unset);
  const payload = Object.fromEntries(entries.filter(([, value]) => value !== null));
  if (!Object.hasOwn(body.payload, 'text')) return { unset, metadata: payload };
  // The old `text` may be the record's text or a key of its metadata. Both go, so that neither outlives the new one.
  return { unset: [...unset, 'text'], text: null, ...splitPayload(payload, served) };
}

/** A text that the library stored shows as the payload key `text`, so it goes when that key does. */
function removeKeys({ keys }: PayloadBody): Change {
  checkKeyCount(keys);
  if (keys.some((key) => /[.["]/.test(key))) {
    throw unsupported('deleting nested payload `keys`', 'Set their top-level key to its new value.');
  }
  return keys.includes('text') ? { unset: keys, text: null } : { unset: keys };
}

function payloadRoute(
  outline: Pick<Route, 'id' | 'method' | 'path' | 'summary' | 'body'>,
  changeOf: (body: PayloadBody, served: Served) => Change,
): Route {
  return route<PayloadBody>({
    ...outline,
    access: 'write',
    async handle({ params, body }, { collections }) {
      const served = await collections.get(params.name);
      await updatePayloads(body, changeOf(body, served), served);
      return completed;
    },
  });
}

export const writeRoutes = [
  route<UpsertBody>({
    id: 'upsert_points',
    method: 'PUT',
    path,
    summary: 'Add or replace points, as one commit',
    access: 'write',
    body: schemas.upsert,
    async handle({ params, body }, { collections }) {
      const served = await collections.get(params.name);
      await served.collection.upsert(await inTurns(readRecords(body, served)));
      return completed;
    },
  }),
  route<Selector>({
    id: 'delete_points',
    method: 'POST',
    path: `${path}/delete`,
    summary: 'Delete points by id or by filter',
    access: 'write',
    body: schemas.selector,
    async handle({ params, body }, { collections }) {
      await deletePoints(body, await collections.get(params.name));
      return completed;
    },
  }),
  payloadRoute(
    {
      id: 'set_payload',
      method: 'POST',
      path: `${path}/payload`,
      summary: 'Set payload keys',
      body: schemas.setPayload,
    },
    setKeys,
  ),
  payloadRoute(
    {
      id: 'overwrite_payload',
      method: 'PUT',
      path: `${path}/payload`,
      summary: 'Replace payloads',
      body: schemas.setPayload,
    },
    replaceKeys,
  ),
  payloadRoute(
    {
      id: 'delete_payload',
      method: 'POST',
      path: `${path}/payload/delete`,
      summary: 'Delete payload keys',
      body: schemas.deletePayload,
    },
    removeKeys,
  ),
  payloadRoute(
    {
      id: 'clear_payload',
      method: 'POST',
      path: `${path}/payload/clear`,
      summary: 'Empty payloads',
      body: schemas.selector,
    },
    () => ({ unset: true, text: null }),
  ),
];
