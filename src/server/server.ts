/**
 * Starts and stops the server over a database that is already open: listening, loading the collections, and draining.
 */

import type { AddressInfo } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { type Database, OnyxError } from '../index.js';
import { Sessions } from './calls/sessions.js';
import { ServedCollections } from './collections/served-collections.js';
import { createApp } from './http/app.js';
import { RequestQueue } from './http/queue.js';
import type { Service } from './http/route.js';
import { watchBackgroundWork } from './monitoring/background-work.js';
import type { Monitor } from './monitoring/monitor.js';
import { watchTiming } from './monitoring/timing-metrics.js';
import { checkOptions, listeningHost, type ServerOptions, serverLimits } from './options.js';
import type { Replication } from './replication/replication.js';
import { loadCollections } from './start-up.js';

export interface RunningServer {
  url: string;
  /** Settles when `/readyz` answers 200. Requests are served before that, too. */
  ready: Promise<void>;
  /** Answers the requests in hand and stops. The database stays open, for its opener to close. */
  close(): Promise<void>;
}

export async function startServer(
  database: Database,
  options: ServerOptions,
  monitor: Monitor,
  replication?: Replication,
): Promise<RunningServer> {
  checkOptions(options);
  const service: Service = {
    database,
    collections: new ServedCollections(database),
    monitor,
    options,
    replication,
    sessions: new Sessions(),
    phase: 'loading',
  };
  watchBackgroundWork(service);
  watchTiming(service);
  return startService(service, loadCollections);
}

/** What a server and a router share. `prepare` runs once it listens, and makes it ready. */
export async function startService(
  service: Service,
  prepare: (service: Service) => Promise<void>,
): Promise<RunningServer> {
  const { options, monitor } = service;
  const queue = new RequestQueue(options);
  const app = createApp(service, queue);
  const url = await listen(app, options);
  await service.replication?.start(service).catch(async (error) => {
    await app.close();
    throw error;
  });
  monitor.watch('onyx_queue_length', 'Requests arriving, waiting or running.', () => queue.length);
  monitor.watch('onyx_ready', 'Whether /readyz answers 200.', () => Number(service.phase === 'ready'));
  monitor.watch('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
  monitor.watch('process_start_time_seconds', 'When the process began.', () =>
    Math.round(performance.timeOrigin / 1000),
  );
  monitor.log.info({ url, needsKey: options.apiKey !== undefined }, 'listening');
  // Nothing need wait for this until the server closes, and a rejection with no one waiting would end the process.
  const ready = prepare(service).catch((error) => monitor.recordBug(error));
  const close = async (): Promise<void> => {
    service.phase = 'closing';
    await Promise.all([drain(app, queue), ready]);
  };
  return { url, ready, close };
}

async function listen(app: FastifyInstance, options: ServerOptions): Promise<string> {
  const { host, port, tls } = options;
  try {
    await app.listen({ host: listeningHost(options), port });
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (syscall === undefined) throw cause;
    throw new OnyxError('IO', `Cannot listen on ${host}, port ${port} (${code}). Choose another --host or --port.`, {
      cause,
    });
  }
  const bound = app.server.address() as AddressInfo;
  return `${tls ? 'https' : 'http'}://${bound.family === 'IPv6' ? `[${bound.address}]` : bound.address}:${bound.port}`;
}

async function drain(app: FastifyInstance, queue: RequestQueue): Promise<void> {
  const cutConnections = (): void => app.server.closeAllConnections();
  // A client that stalls in sending or in reading must not hold up the end for ever.
  const deadline = setTimeout(cutConnections, serverLimits.drainMilliseconds);
  const closed = app.close();
  await queue.emptied();
  // What is left has no work behind it: replies on their way out, and connections that never sent a request.
  const grace = setTimeout(cutConnections, serverLimits.flushMilliseconds);
  await closed;
  clearTimeout(deadline);
  clearTimeout(grace);
}
