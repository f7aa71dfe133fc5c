/**
 * The calls that begin, feed and end a session: a router's locks, and imports.
 */

import { PassThrough } from 'node:stream';
import type { ImportRecord } from '../../index.js';
import { Mutex } from '../../locks.js';
import { PADDING_RECORD } from '../../sharding.js';
import type { Served } from '../collections/served-collections.js';
import type { SharedState } from '../collections/shared-state.js';
import { filledUp, type Handler, type Incoming, type Reply, writableFor } from './handler.js';
import { badMessage, readMessages } from './message.js';
import { importBatchBytes } from './protocol.js';
import { recordToWrite } from './rows.js';
import type { Session } from './sessions.js';
import { noted } from './write-calls.js';

const importSilenceMilliseconds = 60_000;
const lockSilenceMilliseconds = 15_000;

async function hold(
  incoming: Incoming,
  shared: SharedState,
  lock: (work: () => Promise<void>) => Promise<void>,
): Promise<Reply> {
  const { id } = await incoming.service.sessions.start(incoming.name, lockSilenceMilliseconds, (session, begin) =>
    lock(() => {
      session.locked = shared;
      begin();
      return session.ended;
    }),
  );
  return { head: { session: id } };
}

/** Keeps out all other writes, for a router that reads and then writes. */
const holdWrites: Handler = async (incoming) => {
  const { shared } = await writableFor(incoming);
  return hold(incoming, shared, (work) => shared.writeAlone(work));
};

const settingsTurns = new WeakMap<SharedState, Mutex>();

/** Routers take turns to change a collection's settings, since a change replaces its `properties` whole. */
const holdSettings: Handler = async (incoming) => {
  const { shared } = await writableFor(incoming);
  const turns = settingsTurns.get(shared) ?? new Mutex();
  settingsTurns.set(shared, turns);
  return hold(incoming, shared, (work) => turns.run(work));
};

async function* recordsIn(bytes: PassThrough, served: Served, onStart: () => void): AsyncGenerator<ImportRecord, void> {
  onStart();
  for await (const { head, rows } of readMessages(bytes, importBatchBytes + 2 ** 20)) {
    const records = rows.map((row) => noted(recordToWrite(row), served));
    yield* filledUp(records, (head as { size?: number }).size, PADDING_RECORD);
  }
}

function feeding(bytes: PassThrough, imported: Promise<number>): NonNullable<Session['import']> {
  imported.catch(() => bytes.destroy());
  return {
    async feed(piece): Promise<void> {
      if (bytes.writableEnded) throw badMessage();
      // A write that waits for room is not called back if the stream is destroyed.
      await new Promise<void>((resolve) => {
        const done = (): void => {
          bytes.off('close', done);
          resolve();
        };
        bytes.once('close', done).write(piece, done);
      });
      if (bytes.destroyed) await imported;
    },
    finish(): Promise<number> {
      bytes.end();
      return imported;
    },
  };
}

/** It answers once the library is ready to read, and from then on the import holds up the collection's other writes. */
const startImport: Handler<{ count?: number }> = async (incoming) => {
  const [{ head, name, service }, served] = [incoming, await writableFor(incoming)];
  const { id } = await service.sessions.start(name, importSilenceMilliseconds, (session, begin) => {
    const { signal } = session;
    const bytes = new PassThrough().on('error', () => undefined);
    session.ended.then(() => bytes.destroy(signal.reason));
    const records = recordsIn(bytes, served, begin);
    const imported = served.shared.write(() => served.collection.import(records, { count: head.count, signal }));
    session.import = feeding(bytes, imported);
    return imported;
  });
  return { head: { session: id } };
};

function importOf({ service, head, name }: Incoming): NonNullable<Session['import']> {
  const found = service.sessions.find(head.session, name).import;
  if (!found) throw badMessage();
  return found;
}

const feedImport: Handler = async (incoming) => {
  for (const { body } of incoming.rows) await importOf(incoming).feed(body);
  return undefined;
};

const finishImport: Handler = async (incoming) => ({ head: { count: await importOf(incoming).finish() } });

/** Any call that names a session renews it. */
const renew: Handler = async () => undefined;

const end: Handler = async ({ service, head, name }) => {
  service.sessions.find(head.session, name).end();
  return undefined;
};

export const sessionCalls = { holdWrites, holdSettings, startImport, feedImport, finishImport, renew, end };
