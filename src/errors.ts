/** What went wrong, in a form that programs can rely on. */
export type ErrorCode =
  | 'INVALID_ARGUMENT'
  | 'NOT_FOUND'
  | 'ALREADY_EXISTS'
  | 'TOO_LARGE'
  | 'FULL'
  | 'BUSY'
  | 'LOCKED'
  | 'WRONG_KEY'
  | 'CORRUPT'
  | 'ROLLED_BACK'
  | 'UNSUPPORTED_VERSION'
  | 'IO'
  | 'CLOSED';

/**
 * Every failure that Onyx reports. The message is for people and may quote ids and values, so keep it out of logs that
 * the host can read; `code` is safe to log.
 */
export class OnyxError extends Error {
  /** The same for every code. */
  override readonly name = 'OnyxError';
  /** Stable, for programs. */
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: { cause?: unknown }) {
    super(message, options);
    this.code = code;
  }
}

export function hasCode<Code extends ErrorCode>(error: unknown, code: Code): error is OnyxError & { code: Code } {
  return error instanceof OnyxError && error.code === code;
}

/** Checks an invariant. It stays on in releases: stopping is better than leaking or losing data. */
export function assert(condition: unknown, invariant: string): asserts condition {
  if (!condition) throw new Error(`Onyx broke one of its own rules: ${invariant}. This is a bug.`);
}

const QUOTED_LENGTH = 80;

/** A caller's value as a message shows it: short, and with control characters escaped. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'function' || typeof value === 'symbol') return `a ${typeof value}`;
  if (typeof value === 'object' && value !== null) return 'an object';
  if (typeof value !== 'string') return typeof value === 'bigint' ? `${value}n` : String(value);
  return `"${printable(value.length > QUOTED_LENGTH ? `${value.slice(0, QUOTED_LENGTH)}...` : value)}"`;
}

export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
