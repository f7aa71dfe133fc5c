/**
 * Turns whatever a command throws into a message on standard error and an exit code.
 */

import { CommanderError } from 'commander';
import { hasCode } from '../errors.js';
import { type ErrorCode, OnyxError } from '../index.js';
import { Interruption, interrupted } from './interrupt.js';
import { say, sayError } from './output/output.js';

/** A wrong call, which exits with 2. A call that is well formed but fails throws an `OnyxError` and exits with 1. */
export class UsageError extends Error {}

/** Runs a check of the library's on flags, so that what it refuses is a wrong call. */
export function checkAsUsage(check: () => unknown): void {
  try {
    check();
  } catch (error) {
    throw error instanceof OnyxError ? new UsageError(error.message) : error;
  }
}

const hints: Partial<Record<ErrorCode, string>> = {
  ROLLED_BACK: 'To only look at a backup, add --no-anchor instead: --accept-rollback would lock out the newer copy.',
  LOCKED: 'If onyx serve holds it, then most commands reach it with --url in place of the directory.',
};

/** The library's messages name its options, which the command spells differently. */
const flagsByOption: Record<string, string> = {
  maxRecordBytes: '--max-record-bytes',
  maxTags: '--max-tags',
  filterFields: '--filter-field',
  workMemory: '--work-memory',
  cacheDir: '--cache-dir',
  hintBytes: '--hint-bytes',
  pruningHintBytes: '--pruning-hint-bytes',
};

function hintFor(error: OnyxError): string | undefined {
  const spellings = Object.entries(flagsByOption)
    .filter(([option, flag]) => error.message.includes(option) && !error.message.includes(flag))
    .map(([option, flag]) => `${option} is ${flag}`);
  return hints[error.code] ?? (spellings.length > 0 ? `On the command line, ${spellings.join(' and ')}.` : undefined);
}

/** Only the library can check a filter, and a filter only ever comes from `--filter`. So its refusal is a wrong call. */
function isAboutFilter({ message }: OnyxError): boolean {
  return /^(Bad filter:|The filter (is|has) )/.test(message);
}

/** The system's reason for a failed file operation, without the name of the call. */
export function reasonOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error);
  return /^E[A-Z]+: ([^,]+),/.exec(message)?.[1] ?? message;
}

/** Tells the user what went wrong, and returns the exit code. Only a bug gets a stack trace. */
export function reportFailure(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof UsageError) {
    sayError(error.message);
    return 2;
  }
  const stop: unknown = interrupted.reason;
  // After Ctrl-C an error is most likely the abort itself, in a stream's wrapping. A failure of the storage is still told.
  if (stop instanceof Interruption && !hasCode(error, 'IO') && !hasCode(error, 'CORRUPT')) {
    if (stop.exitCode > 1) say(stop.message);
    return stop.exitCode;
  }
  if (error instanceof OnyxError) {
    sayError(`${error.message} (${error.code})`);
    const hint = hintFor(error);
    if (hint) say(hint);
    if (isAboutFilter(error)) return 2;
  } else if (error instanceof Error && 'syscall' in error) {
    sayError(`${error.message} (IO)`);
  } else {
    sayError('Onyx failed unexpectedly. This is a bug.');
    for (const line of String((error as Error | undefined)?.stack ?? error).split('\n')) say(line);
  }
  return 1;
}
