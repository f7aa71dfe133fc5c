import { quote } from '../../errors.js';

const NAMED_KEYS = 4;

/** Warnings go to logs, so only what looks like an option's name is shown, and never a value. */
function describe(value: unknown): string {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  const names = keys.filter((key) => /^[a-z][a-zA-Z_]{0,23}$/.test(key)).slice(0, NAMED_KEYS);
  return names.length > 0 ? `the option ${names.map(quote).join(', ')}` : 'an argument';
}

/**
 * Tells the caller of arguments that a call does not take. Released programs may pass some, so they cannot be refused.
 * One handle warns once of each, so that a loop does not flood the log.
 */
export class IgnoredArguments {
  private readonly warned = new Set<string>();

  warn(call: string, values: unknown[]): void {
    for (const value of values) {
      if (value === undefined) continue;
      const message = `${call} ignores ${describe(value)} that it was given.`;
      if (!this.warned.has(message))
        process.emitWarning(message, { type: 'OnyxWarning', code: 'ONYX_IGNORED_ARGUMENT' });
      this.warned.add(message);
    }
  }
}
