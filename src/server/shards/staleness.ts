/**
 * Carries a client's `consistency` through a router to the shards, and their word that an answer may be old back to the
 * client. The calls of a request pass through the library's interfaces, which have no place for that.
 */

import { AsyncLocalStorage } from 'node:async_hooks';
import type { Exchange } from '../http/route.js';
import { insistsOnFresh, isWrite, staleHeader } from '../replication/consistency.js';

const lenientRequest = new AsyncLocalStorage<{ onStale(): void } | undefined>();

/** Undefined unless the request in hand takes an old answer. */
export function staleness(): { onStale(): void } | undefined {
  return lenientRequest.getStore();
}

/** What a write reads decides what it does, so that must never be old. */
export function notingStaleness<Result>(
  { route, request, reply }: Exchange,
  work: () => Promise<Result>,
): Promise<Result> {
  const onStale = (): void => void reply.header(staleHeader, 'true');
  return lenientRequest.run(isWrite(route) || insistsOnFresh(request) ? undefined : { onStale }, work);
}
