import { sum } from '../../sum.js';
import { refuseWriteToPart } from '../calls/handler.js';
import type { Served } from '../collections/served-collections.js';
import { Failures } from '../failures.js';
import { type Route, route } from '../http/route.js';
import { type ServerOptions, serverLimits } from '../options.js';
import { recordIds } from '../qdrant/parts.js';
import { schemas } from '../qdrant/schemas.js';
import { malformed, Refusal } from '../refusal.js';
import { inTurns, nextTurn } from '../turns.js';
import { readPayloadChange } from '../writes/payloads.js';
import { checkWriteSize, readSelector, type Selector, type Write } from '../writes/selector.js';
import { readUpsert, type UpsertBody } from '../writes/upsert.js';
import { readVectorDeletion, readVectorUpdate } from '../writes/vectors.js';

/** Every write is durable before its reply, whatever `wait` says. */
export const completed = Object.freeze({ operation_id: 0, status: 'completed' });

const path = '/collections/:name/points';

/** One kind of write. It has a route of its own, and a name in a batch. */
interface Operation extends Pick<Route, 'id' | 'method' | 'path' | 'summary'> {
  read(body: never, served: Served, options: ServerOptions): Write | Promise<Write>;
}

function readDeletion(body: Selector, served: Served): Write {
  const [{ ids, filter }, { collection, shared }] = [readSelector(body, served), served];
  return async () => {
    await shared.write(() => (ids ? collection.delete(recordIds(ids, served)) : collection.deleteWhere(filter)));
  };
}

const operations: Record<keyof typeof schemas.writes, Operation> = {
  upsert: {
    id: 'upsert_points',
    method: 'PUT',
    path,
    summary: 'Add or replace points, as one commit',
    read: (body, served) => inTurns(readUpsert(body, served)),
  },
  delete: {
    id: 'delete_points',
    method: 'POST',
    path: `${path}/delete`,
    summary: 'Delete points by id or by filter',
    read: readDeletion,
  },
  set_payload: {
    id: 'set_payload',
    method: 'POST',
    path: `${path}/payload`,
    summary: 'Set payload keys',
    read: (...given) => readPayloadChange('set', ...given),
  },
  overwrite_payload: {
    id: 'overwrite_payload',
    method: 'PUT',
    path: `${path}/payload`,
    summary: 'Replace payloads',
    read: (...given) => readPayloadChange('overwrite', ...given),
  },
  delete_payload: {
    id: 'delete_payload',
    method: 'POST',
    path: `${path}/payload/delete`,
    summary: 'Delete payload keys',
    read: (...given) => readPayloadChange('remove', ...given),
  },
  clear_payload: {
    id: 'clear_payload',
    method: 'POST',
    path: `${path}/payload/clear`,
    summary: 'Empty payloads',
    read: (...given) => readPayloadChange('clear', ...given),
  },
  update_vectors: {
    id: 'update_vectors',
    method: 'PUT',
    path: `${path}/vectors`,
    summary: 'Replace some of the vectors of points',
    read: (body, served) => inTurns(readVectorUpdate(body, served)),
  },
  delete_vectors: {
    id: 'delete_vectors',
    method: 'POST',
    path: `${path}/vectors/delete`,
    summary: 'Delete some of the vectors of points',
    read: readVectorDeletion,
  },
};

const names = Object.keys(operations) as (keyof typeof operations)[];

function operationRoute(name: keyof typeof operations): Route {
  const { read, ...outline } = operations[name];
  return route<never>({
    ...outline,
    access: 'write',
    body: schemas.writes[name],
    async handle({ params, body }, { collections, options }) {
      const write = await read(body, refuseWriteToPart(await collections.get(params.name)), options);
      await write();
      return completed;
    },
  });
}

/** All the operations of a batch are held in memory together. */
function vectorsWrittenBy({ upsert, update_vectors }: { upsert?: UpsertBody; update_vectors?: UpsertBody }): number {
  const body = upsert ?? update_vectors;
  return (body?.points ?? body?.batch?.ids ?? []).length;
}

async function readBatch(given: Record<string, never>[], served: Served, options: ServerOptions): Promise<Write[]> {
  if (given.length > serverLimits.batchOperations) {
    throw new Refusal('too_large', `A batch takes at most ${serverLimits.batchOperations} operations. Split it.`);
  }
  checkWriteSize(sum(given.map(vectorsWrittenBy)), served);
  const writes: Write[] = [];
  for (const operation of given) {
    const [name, ...others] = names.filter((known) => operation[known] != null);
    if (name === undefined || others.length > 0) throw malformed(`an operation takes one of ${names.join(', ')}.`);
    writes.push(await operations[name].read(operation[name], served, options));
    await nextTurn();
  }
  return writes;
}

const batchRoute = route<{ operations: Record<string, never>[] }>({
  id: 'batch_update',
  method: 'POST',
  path: `${path}/batch`,
  summary: 'Make several writes in order, each as one commit',
  access: 'write',
  body: schemas.writeBatch,
  async handle({ params, body }, { collections, options }) {
    const writes = await readBatch(body.operations, refuseWriteToPart(await collections.get(params.name)), options);
    const failures = new Failures();
    for (const write of writes) await failures.attempt(write, undefined);
    failures.throwFirst();
    return writes.map(() => completed);
  },
});

export const writeRoutes = [...names.map(operationRoute), batchRoute];
