import { createSecureContext } from 'node:tls';
import { type Database, OnyxError, type OpenOptions, open } from '../index.js';
import { Monitor } from './monitor.js';
import type { ServerOptions } from './options.js';
import { Replication } from './replication/replication.js';
import { startServer } from './server.js';

const stopSignals = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** Opens a database and serves it until a signal comes; then answers what is in hand and closes it cleanly. */
export async function serve(
  directory: string,
  openOptions: OpenOptions,
  options: ServerOptions,
  logLevel: string,
): Promise<void> {
  checkCertificate(options);
  const monitor = new Monitor(logLevel);
  const stopped = nextSignal();
  const { database, replication } = await openFor(directory, options, {
    ...openOptions,
    create: !openOptions.readOnly,
    onIo: monitor.onIo,
    onProgress: undefined,
    onNotice: ({ code, message }) => monitor.log.warn({ code }, message),
  });
  try {
    const server = await startServer(database, options, monitor, replication);
    monitor.log.info({ signal: await stopped }, 'draining');
    await server.close();
  } finally {
    await (replication ?? database).close();
  }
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
