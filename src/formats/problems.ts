/** The readers' and writers' errors. Each message gives the place, then the cause, then what to do. */
import { OnyxError, printable, quote } from '../errors.js';

/** A file that is sound but has no rows. Among several files it is passed over. */
export class EmptyFile extends OnyxError {
  constructor(name: string) {
    super('INVALID_ARGUMENT', `${name}: it holds no records.`);
  }
}

/** `place` is a file's name, with the line or row where there is one. */
export function invalid(place: string, cause: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', `${place}: ${cause}`);
}

export function tooLarge(place: string, cause: string): OnyxError {
  return new OnyxError('TOO_LARGE', `${place}: ${cause}`);
}

export function cutOff(place: string, detail: string): OnyxError {
  return invalid(place, `the file is cut off: ${detail}. Copy or download it again.`);
}

/** Puts the place in front of a failure from code that knows only the value. */
export function located(place: string, error: unknown): unknown {
  return error instanceof OnyxError ? new OnyxError(error.code, `${place}: ${error.message}`) : error;
}

/** Explains a failure of a third-party decoder. */
export function damaged(name: string, kind: string, error: unknown): OnyxError {
  if (error instanceof OnyxError) return error;
  const detail = printable(error instanceof Error ? error.message : String(error)).slice(0, 200);
  const message = `${name}: this ${kind} file is damaged or cut off (${detail}). Copy or write it again.`;
  return new OnyxError('INVALID_ARGUMENT', message, { cause: error });
}

/** Explains a failure of the operating system. */
export function fileFailure(name: string, verb: 'read' | 'write', error: unknown): OnyxError {
  if (error instanceof OnyxError) return error;
  const { code, message } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT' || code === 'ENOTDIR') {
    const missing = verb === 'read' ? 'there is no such file' : 'its folder does not exist';
    return new OnyxError('NOT_FOUND', `${name}: ${missing}. Check the path.`, { cause: error });
  }
  return new OnyxError('IO', `Cannot ${verb} ${name}: ${message}`, { cause: error });
}

export function quoteAll(names: readonly string[]): string {
  const shown = names.slice(0, 12).map(quote).join(', ');
  return names.length > 12 ? `${shown} and ${figure(names.length - 12)} more` : shown;
}

export function figure(count: number): string {
  return count.toLocaleString('en-US');
}

export function mebibytes(bytes: number): string {
  return `${figure(Math.ceil(bytes / 2 ** 20))} MiB`;
}
