import type { Command } from 'commander';
import { UsageError } from '../failure.js';
import { addExamples, parseSize } from '../options/arguments.js';
import { addClusterOptions, type ClusterFlags, clusterOf } from '../options/cluster.js';
import { addOpenOptions, isInside, resolveOpenOptions } from '../options/open.js';
import { addServerOptions, type ServerFlags, serverOptionsOf } from '../options/server.js';

type ServeFlags = ServerFlags & ClusterFlags;

export function addServeCommand(program: Command): void {
  const command = program
    .command('serve')
    .summary("serve a database over Qdrant's REST API")
    .description(
      "Serve a database, new or not, over Qdrant's REST API. The API key comes from ONYX_API_KEY, and one " +
        'that can only read from ONYX_READ_ONLY_API_KEY. Any address but loopback needs a key and TLS.',
    )
    .argument('<dir>', 'the database')
    .option('--backup-dir <dir>', 'the directory or s3:// prefix under which onyx backup --url may write')
    .option('--total-memory <size>', "for all loaded collections (default: 3/4 of the machine's)", parseSize)
    .option('--preload', 'load every collection before /readyz answers, not each when it is used')
    .action(run);
  addOpenOptions(addClusterOptions(addServerOptions(command)));
  addExamples(command, 'onyx serve ./data', 'onyx serve ./data --record-layout padded --auto-filter');
}

async function run(directory: string, flags: ServeFlags): Promise<void> {
  const options = serverOptionsOf(flags, {
    cluster: clusterOf(flags),
    preload: flags.preload ?? flags.etcd !== undefined,
  });
  if (flags.backupDir !== undefined && isInside(flags.backupDir, directory)) {
    throw new UsageError('--backup-dir must lie outside the database.');
  }
  const openOptions = await resolveOpenOptions(directory, flags);
  // The log takes the place of the notes and the progress that other commands print.
  const opening = {
    ...openOptions,
    create: !openOptions.readOnly,
    memory: flags.totalMemory,
    onProgress: undefined,
    onNotice: undefined,
  };
  const { openAndServe, untilStopped } = await import('../../server/serve.js');
  await untilStopped(flags.logLevel, (monitor) => openAndServe(directory, opening, options, monitor));
}
