// Checks that JSON from another process has the form that its reader relies on. Keys that a check does not name may hold anything.

export type Check = (value: unknown) => boolean;

export const isString: Check = (value) => typeof value === 'string';
export const isBoolean: Check = (value) => typeof value === 'boolean';
export const isCount: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;

export function among(...choices: readonly unknown[]): Check {
  return (value) => choices.includes(value);
}

export function either(...checks: Check[]): Check {
  return (value) => checks.some((check) => check(value));
}

export function optional(check: Check): Check {
  return (value) => value === undefined || check(value);
}

export function listOf(check: Check): Check {
  return (value) => Array.isArray(value) && value.every((item) => check(item));
}

export function objectWith(checks: Record<string, Check>): Check {
  const entries = Object.entries(checks);
  return (value) =>
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    entries.every(([key, check]) => check((value as Record<string, unknown>)[key]));
}

export const isAnyObject: Check = objectWith({});

/** An object with any keys, whose values all pass. */
export function tableOf(check: Check): Check {
  return (value) => isAnyObject(value) && Object.values(value as object).every((item) => check(item));
}
