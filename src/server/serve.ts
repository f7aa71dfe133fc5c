import { createSecureContext } from 'node:tls';
import { type Database, OnyxError, type OpenOptions, open } from '../index.js';
import { Monitor } from './monitoring/monitor.js';
import { checkOptions, type ServerOptions } from './options.js';
import { Replication } from './replication/replication.js';
import { type RunningServer, startServer } from './server.js';
import { startRouter } from './shards/router.js';
import type { ShardOptions } from './shards/shard.js';

const stopSignals = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** Opens a database and serves it. Closing the server answers what is in hand, and then closes the database cleanly. */
export async function openAndServe(
  directory: string,
  openOptions: OpenOptions,
  options: ServerOptions,
  monitor: Monitor,
): Promise<RunningServer> {
  checkOptions(options);
  checkCertificate(options);
  const { database, replication } = await openFor(directory, options, {
    ...openOptions,
    onIo(event) {
      monitor.onIo(event);
      return openOptions.onIo?.(event);
    },
    onNotice(notice) {
      monitor.log.warn({ code: notice.code }, notice.message);
      return openOptions.onNotice?.(notice);
    },
  });
  const close = (): Promise<void> => (replication ?? database).close();
  try {
    const server = await startServer(database, options, monitor, replication);
    return { ...server, close: () => server.close().finally(close) };
  } catch (error) {
    await close();
    throw error;
  }
}

export async function route(shards: ShardOptions, options: ServerOptions, monitor: Monitor): Promise<RunningServer> {
  checkCertificate(options);
  return startRouter(shards, options, monitor);
}

/** For the commands: runs a server or a router until a signal comes. */
export async function untilStopped(
  logLevel: string,
  start: (monitor: Monitor) => Promise<RunningServer>,
): Promise<void> {
  const monitor = new Monitor(logLevel);
  const stopped = nextSignal();
  const server = await start(monitor);
  monitor.log.info({ signal: await stopped }, 'draining');
  await server.close();
  monitor.log.info('closed');
}

async function openFor(
  directory: string,
  { cluster }: ServerOptions,
  options: OpenOptions,
): Promise<{ database: Database; replication?: Replication }> {
  if (!cluster && !options.readOnly) return { database: await open(directory, options) };
  const replication = await Replication.open(directory, options, cluster);
  return { database: replication.database, replication };
}

function checkCertificate({ tls }: ServerOptions): void {
  try {
    if (tls) createSecureContext(tls);
  } catch (cause) {
    const message = `--tls-cert and --tls-key must be a PEM certificate and its own key (${(cause as Error).message}).`;
    throw new OnyxError('INVALID_ARGUMENT', message, { cause });
  }
}

/** Only the first signal is caught. A second ends the process at once, which loses no write: the trees are made again. */
function nextSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const onSignal = (signal: NodeJS.Signals): void => {
      for (const name of stopSignals) process.off(name, onSignal);
      resolve(signal);
    };
    for (const name of stopSignals) process.on(name, onSignal);
  });
}
