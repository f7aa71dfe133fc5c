import { OnyxError } from './errors.js';

/** For trouble that fails no call. */
export function warnProcess(message: string): void {
  process.emitWarning(message, 'OnyxWarning');
}

/** A failure as a warning gives it: with its code, if it has one. */
export function withCode(error: unknown): string {
  return error instanceof OnyxError ? `${error.code}: ${error.message}` : String(error);
}
