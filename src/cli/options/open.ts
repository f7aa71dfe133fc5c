import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { type Command, Option } from 'commander';
import { etcdAnchor, fileAnchor, OnyxError, type OpenOptions } from '../../index.js';
import { isBucket } from '../../location.js';
import { reasonOf, UsageError } from '../failure.js';
import { type KeySource, readKey } from '../keys/key-source.js';
import { say, warn } from '../output/output.js';
import { showProgress } from '../output/progress.js';
import { parseCount, parseSize } from './arguments.js';
import { type EtcdFlags, etcdOf, etcdOptions } from './etcd.js';
import { type S3Flags, s3Flags, s3OptionsFrom } from './s3.js';

/** What `addOpenOptions` parses to. */
export interface OpenFlags extends S3Flags, EtcdFlags {
  keyFile?: string;
  keyCommand?: string;
  anchorFile?: string;
  /** False under `--no-anchor`. */
  anchor: boolean;
  acceptRollback?: boolean;
  trustCache?: boolean;
  readOnly?: boolean;
  cacheDir?: string;
  workMemory?: number;
  timing?: OpenOptions['timing'];
  tickMicroseconds?: number;
}

const readingCommands = ['audit', 'backup', 'collections', 'count', 'export', 'get', 'info', 'search', 'verify'];

/** To open a bucket as its writer stops any server that has it, which a command that only reads must not do unasked. */
function preferReadOnly(command: Command): void {
  const { readOnly, acceptRollback, trustCache } = command.opts<OpenFlags>();
  const mustWrite = readOnly === false || acceptRollback || trustCache;
  if (!mustWrite && isBucket(command.args[0] ?? '')) command.setOptionValue('readOnly', true);
}

/** Adds the flags of every command that opens a database. Call it after the command's own, which help lists first. */
export function addOpenOptions(command: Command): Command {
  const onlyReads = readingCommands.includes(command.name());
  if (onlyReads) command.hook('preAction', () => preferReadOnly(command));
  const options = [
    new Option('--key-file <file>', 'the master key (default: $ONYX_KEY_FILE)'),
    new Option('--key-command <command>', 'a shell command that prints the key').conflicts('keyFile'),
    new Option('--anchor-file <file>', 'the anchor, on trusted storage (default: KEY_FILE.anchor)'),
    new Option('--no-anchor', 'leave the anchor alone, to rehearse a restore').conflicts([
      'anchorFile',
      'acceptRollback',
    ]),
    new Option('--accept-rollback', 'go on from an older copy, and refuse the newer one'),
    new Option('--trust-cache', 'reuse the trees although no anchor vouches for them'),
    new Option('--read-only', 'open as a replica, beside its writer').conflicts(['acceptRollback', 'trustCache']),
    ...(onlyReads ? [new Option('--no-read-only', 'for s3://, take over from any writer, and keep the trees')] : []),
    new Option('--cache-dir <dir>', 'where the trees go (default: DIR/cache; for s3://, ~/.cache/onyx)'),
    new Option('--work-memory <size>', "for builds and compactions (default: half the machine's)").argParser(parseSize),
    ...s3Flags(),
    ...etcdOptions(),
    new Option('--timing <mode>', 'paced hides how long work takes').choices(['unpaced', 'paced']),
    new Option('--tick-microseconds <n>', 'widen the tick of --timing paced (default: 25)').argParser(parseCount),
  ];
  for (const option of options) command.addOption(option.helpGroup('Opening the database:'));
  return command;
}

export function keySourceOf(flags: OpenFlags): KeySource {
  if (flags.keyCommand !== undefined) return { command: flags.keyCommand };
  const file = flags.keyFile ?? process.env.ONYX_KEY_FILE;
  if (file) return { file };
  throw new UsageError(
    'No key was given. Use --key-file FILE, ONYX_KEY_FILE or --key-command. "onyx keygen FILE" makes a new key.',
  );
}

/** The anchor file that goes with a key: the one named, or one beside the key file. A command or a pipe has no beside. */
export function anchorPathOf(flags: OpenFlags, source: KeySource): string | undefined {
  if (!flags.anchor || flags.etcd) return undefined;
  const isFile = 'file' in source && statSync(source.file).isFile();
  const path = flags.anchorFile ?? (isFile ? `${source.file}.anchor` : undefined);
  if (path !== undefined && !flags.readOnly) checkWritable(path);
  return path;
}

/** Secrets are often mounted read-only. The anchor is replaced by renaming, so it is its directory that matters. */
function checkWritable(anchorPath: string): void {
  let directory = dirname(resolve(anchorPath));
  while (!existsSync(directory) && directory !== dirname(directory)) directory = dirname(directory);
  try {
    accessSync(directory, constants.W_OK);
  } catch (cause) {
    const remedy = 'Name a file in a writable, trusted directory with --anchor-file.';
    throw new OnyxError('IO', `Cannot write the anchor ${anchorPath}: ${reasonOf(cause)}. ${remedy}`, { cause });
  }
}

export function isInside(path: string, directory: string): boolean {
  const route = relative(resolve(directory), resolve(path));
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** Reads the key, and turns the flags into the options of `open`. They do not create a database. */
export async function resolveOpenOptions(directory: string, flags: OpenFlags): Promise<OpenOptions> {
  if (flags.tickMicroseconds !== undefined && flags.timing !== 'paced') {
    throw new UsageError('--tick-microseconds needs --timing paced.');
  }
  const source = keySourceOf(flags);
  const etcd = etcdOf(flags);
  const key = await readKey(source);
  const anchorPath = anchorPathOf(flags, source);
  for (const path of ['file' in source ? source.file : undefined, anchorPath]) {
    if (path !== undefined && [directory, flags.cacheDir ?? directory].some((place) => isInside(path, place))) {
      warn(`${path} lies among the database's files, which the host sees. Keep it on trusted storage.`);
    }
  }
  if (anchorPath === undefined && flags.anchor && !etcd) {
    const slowness = flags.trustCache ? '' : ', and every run rebuilds the trees before it searches';
    warn(`With no --anchor-file, an older copy of the database goes unnoticed${slowness}.`);
  }
  return {
    key,
    create: false,
    readOnly: flags.readOnly,
    anchor: anchorPath === undefined ? etcd && etcdAnchor(etcd) : fileAnchor(anchorPath),
    acceptRollback: flags.acceptRollback,
    trustCache: flags.trustCache,
    cacheDir: flags.cacheDir,
    workMemory: flags.workMemory,
    s3: s3OptionsFrom(flags),
    timing: flags.timing,
    tickMicroseconds: flags.tickMicroseconds,
    onProgress: showProgress,
    onNotice: ({ message }) => say(`note: ${message}`),
  };
}
