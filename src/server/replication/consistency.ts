/**
 * How a request says that an old answer will not do, and how a reply says that it may be one. The host can hold a replica
 * back, so both must reach across every hop: a relay, a router, and the commands that take `--url`.
 */

import type { FastifyRequest } from 'fastify';
import type { Route } from '../http/route.js';

export const staleHeader = 'onyx-stale';
export const insistingQuery = '?consistency=all';

export function isWrite({ access }: Route): boolean {
  return access === 'write' || access === 'index' || access === 'manage';
}

/** Qdrant's `consistency` counts the replicas to ask. Any more than one means that an old answer will not do. */
export function insistsOnFresh(request: FastifyRequest): boolean {
  const { consistency = '1' } = request.query as { consistency?: string };
  return consistency !== '1';
}
