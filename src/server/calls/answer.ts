/**
 * Answers one call: finds its handler, and turns the result into the bytes of a reply, padded if a router asked for that.
 */

import { OnyxError } from '../../index.js';
import type { Call, Service } from '../http/route.js';
import { toRefusal } from '../refusal.js';
import { hasItsArguments } from './call-checks.js';
import type { Handler, Incoming } from './handler.js';
import {
  badMessage,
  chunkBytes,
  encode,
  evenChunks,
  leastPaddedBytes,
  type Message,
  readMessages,
  rungOf,
  withPadding,
} from './message.js';
import { accessByCall, type CallAccess, type CallHead, type CallName, pulseMilliseconds } from './protocol.js';
import { readCalls } from './read-calls.js';
import { sessionCalls } from './session-calls.js';
import { upkeepCalls } from './upkeep-calls.js';
import { writeCalls } from './write-calls.js';

const handlers: Record<CallName, Handler<never>> = { ...readCalls, ...writeCalls, ...sessionCalls, ...upkeepCalls };
const accesses: CallAccess[] = ['any', 'read', 'write', 'manage'];
/** An export's whole size is padded to a ladder that rises as capacities do. */
const exportRungsPerDoubling = 8;

/** One shard alone may give these, because of what it holds. They are sent and logged just as a success is. */
function dependsOnRecords(error: unknown): error is OnyxError {
  return error instanceof OnyxError && ['INVALID_ARGUMENT', 'TOO_LARGE', 'FULL'].includes(error.code);
}

/** A router asks every shard for a name that may be an alias, or free. That it is not there is no failure to log. */
function isPlainAnswer(error: unknown, { call, isPadded }: CallHead): boolean {
  return call === 'describe' && isPadded === true && toRefusal(error).reason === 'not_found';
}

function failureMessage(error: unknown): Message {
  const { code, message } = error instanceof OnyxError ? error : toRefusal(error);
  return { head: { error: { code, message: message.slice(0, 2000) } }, rows: [] };
}

async function onlyMessage(body: unknown): Promise<Message<CallHead>> {
  if (!Buffer.isBuffer(body)) throw badMessage();
  for await (const message of readMessages([body], body.length)) return message as Message<CallHead>;
  throw badMessage();
}

/** The next message; or nothing, if none comes within a pulse. */
async function withinPulse<Step>(step: Promise<Step>): Promise<Step | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const pulse = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, pulseMilliseconds, undefined);
  });
  return Promise.race([step, pulse]).finally(() => clearTimeout(timer));
}

/** While nothing matches, whole chunks of padding show the caller that the pass goes on. */
async function* streamed(messages: AsyncIterable<Message>, isPadded: boolean): AsyncGenerator<Buffer, void> {
  const iterator = messages[Symbol.asyncIterator]();
  const empty = (): Buffer => encode({ head: {}, rows: [] });
  let bytes = leastPaddedBytes;
  try {
    for (let next = iterator.next(); ; ) {
      const step = await withinPulse(next);
      if (step?.done) break;
      const encoded = step ? encode(step.value) : empty();
      bytes += step ? encoded.length : 0;
      yield* withPadding(encoded, step ? encoded.length : chunkBytes);
      if (step) next = iterator.next();
    }
  } catch (error) {
    yield encode(failureMessage(error));
  } finally {
    await iterator.return?.();
  }
  const rung = Math.ceil(2 ** (Math.ceil(exportRungsPerDoubling * Math.log2(bytes)) / exportRungsPerDoubling));
  if (isPadded) yield* withPadding(empty(), rung - bytes + leastPaddedBytes);
}

export interface CallRoute {
  id: string;
  path: string;
  access: CallAccess;
  isStream?: boolean;
}

export interface BinaryReply {
  /** Undefined for a stream, whose length is not known. */
  length: number | undefined;
  chunks: AsyncIterable<Buffer>;
}

/** The route has checked that the caller has its `access`. */
export async function answerCall(
  { access, isStream = false }: CallRoute,
  call: Call<unknown>,
  service: Service,
): Promise<BinaryReply> {
  const { head, rows } = await onlyMessage(call.body);
  if (!Object.hasOwn(accessByCall, head.call) || isStream !== (head.call === 'export')) throw badMessage();
  if (accesses.indexOf(accessByCall[head.call]) > accesses.indexOf(access) || !hasItsArguments(head))
    throw badMessage();
  let expected = leastPaddedBytes;
  const expect = (bytes: number): void => {
    expected += bytes;
  };
  const incoming: Incoming = { service, grant: call.grant, name: call.params.name, head, rows, expect };
  const handle = (): ReturnType<Handler> => (handlers[head.call] as Handler)(incoming);
  const handling =
    head.session === undefined ? handle() : service.sessions.find(head.session, incoming.name).use(handle);
  const reply = await handling.catch((error) =>
    dependsOnRecords(error) || isPlainAnswer(error, head) ? failureMessage(error) : Promise.reject(error),
  );
  if (reply && Symbol.asyncIterator in reply) {
    return { length: undefined, chunks: evenChunks(streamed(reply, head.isPadded === true)) };
  }
  const encoded = encode({ head: {}, rows: [], ...reply });
  // Only settings, names and aliases can pass what was expected.
  const paddedLength = encoded.length <= expected ? expected : rungOf(encoded.length);
  const length = head.isPadded ? paddedLength : encoded.length;
  return { length, chunks: evenChunks(withPadding(encoded, length)) };
}
