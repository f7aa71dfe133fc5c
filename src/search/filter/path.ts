// The two ways to name a place in a record's metadata.
//
// A dotted path, `a.b`, is MongoDB's: it passes through lists by itself. An exact path is a small part of JSONPath
// (RFC 9535): `$.a[*].b`, `$.a[0]` or `$["a.b"]`. It can name any key, and enters a list only where it says so.
import { OnyxError, quote } from '../../errors.js';
import { isPlainObject } from './condition.js';

export type Step =
  | { kind: 'key'; key: string }
  /** A part of a dotted path. On a list it is a position if it is all digits, and else applies to each element. */
  | { kind: 'part'; key: string; position: number | undefined }
  | { kind: 'position'; position: number }
  | { kind: 'each' };

const EXACT_STEP = /\.([^.[\]"]+)|\[(\d+)\]|\[("(?:[^"\\]|\\.)*")\]|\[\*\]/y;

export function isExactPath(field: string): boolean {
  return field.startsWith('$.') || field.startsWith('$[');
}

function notAPath(field: string): OnyxError {
  const message = `Bad filter: ${quote(field)} is no path. Write a.b, or exactly: $.a[*].b, $.a[0] or $["any key"].`;
  return new OnyxError('INVALID_ARGUMENT', message);
}

function unquoted(field: string, quoted: string): string {
  try {
    return JSON.parse(quoted) as string;
  } catch {
    throw notAPath(field);
  }
}

function exactSteps(field: string): Step[] {
  const steps: Step[] = [];
  for (EXACT_STEP.lastIndex = 1; EXACT_STEP.lastIndex < field.length; ) {
    const match = EXACT_STEP.exec(field);
    if (!match) throw notAPath(field);
    const [, bare, position, quoted] = match;
    if (position !== undefined) steps.push({ kind: 'position', position: Number(position) });
    else if (bare ?? quoted) steps.push({ kind: 'key', key: bare ?? unquoted(field, quoted) });
    else steps.push({ kind: 'each' });
  }
  return steps;
}

/** Far more than metadata can nest. Each step is a level of calls, so there has to be a bound. */
const MOST_STEPS = 256;

export function stepsOf(field: string): Step[] {
  if (field.startsWith('$') && !isExactPath(field)) throw notAPath(field);
  const partOf = (key: string): Step => ({ kind: 'part', key, position: /^\d+$/.test(key) ? Number(key) : undefined });
  const steps = isExactPath(field) ? exactSteps(field) : field.split('.').map(partOf);
  if (steps.length <= MOST_STEPS) return steps;
  throw new OnyxError('TOO_LARGE', `The filter has a path of more than ${MOST_STEPS} steps. Shorten it.`);
}

function valuesAlong(value: unknown, steps: Step[]): unknown[] {
  if (value === undefined) return [];
  if (steps.length === 0) return [value];
  const [step, ...rest] = steps;
  if (!Array.isArray(value)) {
    return 'key' in step && isPlainObject(value) && Object.hasOwn(value, step.key)
      ? valuesAlong(value[step.key], rest)
      : [];
  }
  if (step.kind === 'key') return [];
  if (step.kind !== 'each' && step.position !== undefined) return valuesAlong(value[step.position], rest);
  return value.flatMap((element) => valuesAlong(element, step.kind === 'each' ? rest : steps));
}

/** What a path finds in parsed metadata. A key that itself holds the dots, as a CSV column may, comes second. */
export function valuesAt(metadata: unknown, field: string): unknown[] {
  const found = valuesAlong(metadata, stepsOf(field));
  return found.length > 0 || isExactPath(field) ? found : valuesAlong(metadata, [{ kind: 'key', key: field }]);
}
