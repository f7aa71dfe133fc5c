/**
 * A client's request and its reply, as they travel between servers. The server that gets one runs it through its own
 * application, so the client's key is checked there again.
 */

import { randomBytes } from 'node:crypto';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { LEAST_MESSAGE_BYTES, type Message } from '../../cluster/peer-link.js';
import type { Route } from '../http/route.js';
import { staleHeader } from './consistency.js';

export interface Asked {
  method: Route['method'];
  url: string;
  headers: Record<string, string>;
  /** The least size of the reply. It follows from the route, so a success and a refusal look the same. */
  replyBytes: number;
}

/** Without a status, the request was not run, and another server may be asked. */
export interface Answered {
  status?: number;
  headers?: Record<string, string>;
}

const requestHeaders = ['api-key', 'authorization', 'content-type', 'content-encoding'];
const replyHeaders = ['content-type', 'retry-after', 'www-authenticate', 'x-content-type-options', staleHeader];
const relayedHeader = 'onyx-relayed';
/** Marks the requests that this process makes of itself. It never leaves the process. */
const relayedToken = randomBytes(16).toString('hex');

function only(names: string[], headers: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => (headers[name] === undefined ? [] : [[name, String(headers[name])]])),
  );
}

export function messageOf({ url, headers }: FastifyRequest, route: Route, body: Buffer): Message<Asked> {
  // The largest batch's success is a list of a thousand statuses.
  const replyBytes = (route.id === 'batch_update' ? 4 : 1) * LEAST_MESSAGE_BYTES;
  return { head: { method: route.method, url, headers: only(requestHeaders, headers), replyBytes }, body };
}

export function isRelayed({ headers }: FastifyRequest): boolean {
  return headers[relayedHeader] === relayedToken;
}

export function declined({ head }: Message<Asked>): Message<Answered> {
  return { head: {}, body: Buffer.alloc(0), leastBytes: head.replyBytes };
}

export async function runHere(app: FastifyInstance, { head, body }: Message<Asked>): Promise<Message<Answered>> {
  const headers = { ...head.headers, [relayedHeader]: relayedToken };
  const reply = await app.inject({ method: head.method, url: head.url, headers, ...(body.length > 0 && { body }) });
  const answered = { status: reply.statusCode, headers: only(replyHeaders, reply.headers) };
  return { head: answered, body: reply.rawPayload, leastBytes: head.replyBytes };
}
