// Runs a parser on many seeded inputs. `ONYX_SWEEP=whole` runs the long form, `ONYX_SEED` picks other inputs, and
// `ONYX_INPUT=17` with vitest's `-t NAME` tries one input again.
import { inspect } from 'node:util';
import { getHeapStatistics } from 'node:v8';
import { expect } from 'vitest';
import { outcomeOf, SEED, tally, WHOLE } from '../durability/world.js';
import { seededRandom } from '../support/fixtures.js';

/** Inputs take milliseconds, so this is a hang. It counts the processor's time, which a busy machine does not stretch. */
const HANG_SECONDS = 5;
const HUGE_BYTES = 2 ** 28;
const MOST_FINDINGS = 8;
/** Fewer inputs may all come to the same outcome by chance. */
const TELLING_COUNT = 100;

function usage() {
  const [{ user, system }, heap] = [process.cpuUsage(), getHeapStatistics()];
  return { seconds: (user + system) / 1e6, bytes: heap.used_heap_size + heap.external_memory };
}

async function withinBounds(attempt) {
  const before = usage();
  const isRefused = await attempt();
  const after = usage();
  if (after.seconds - before.seconds > HANG_SECONDS) throw new Error('It hung.');
  if (after.bytes - before.bytes > HUGE_BYTES) throw new Error('It made a huge allocation.');
  return isRefused;
}

/**
 * `attempt(random, shown, number)` makes one input and checks what comes of it. It returns whether the input was refused, or
 * nothing if the parser takes anything. Whatever it throws is a finding, reported with what it passed through `shown`.
 */
export async function fuzz(name, { quick, long }, attempt) {
  const only = process.env.ONYX_INPUT;
  const numbers = only ? [Number(only)] : [...Array(WHOLE ? long : quick).keys()];
  const findings = new Map();
  const outcomes = { true: 0, false: 0, undefined: 0 };
  for (const number of numbers) {
    const inputs = [];
    const shown = (input) => inputs[inputs.push(input) - 1];
    const { value, error } = await outcomeOf(
      withinBounds(() => attempt(seededRandom(`${SEED}/${name}/${number}`), shown, number)),
    );
    if (!error) outcomes[value]++;
    else findings.set(kindOf(error), `input ${number}: ${printed(inputs)}\n${error.stack.split('\n', 3).join('\n')}`);
    if (findings.size === MOST_FINDINGS) break;
  }
  if (findings.size > 0) expect.fail([...findings.values()].join('\n\n'));
  tally(`Fuzzed ${name}: ${numbers.length} inputs, ${outcomes.true} refused`);
  if (numbers.length < TELLING_COUNT || outcomes.undefined > 0) return;
  expect(Math.min(outcomes.true, outcomes.false), 'some inputs are refused, and some are read').toBeGreaterThan(0);
}

function kindOf(error) {
  return `${error.message.slice(0, 24)} ${/\n +at .*/.exec(error.stack)?.[0]}`;
}

function printed(inputs) {
  return inspect(inputs, { depth: 12, breakLength: Infinity, compact: true, maxStringLength: 700 }).slice(0, 1200);
}

export function withCode(...codes) {
  return (error) => error.name === 'OnyxError' && codes.includes(error.code);
}

/** What a parser came to: `{ value }`, or `{ isRefused: true }` if it failed in a way that it may. */
export async function parsed(parse, isRefusal = withCode('INVALID_ARGUMENT', 'TOO_LARGE')) {
  try {
    return { value: await parse(), isRefused: false };
  } catch (error) {
    if (isRefusal(error)) return { value: undefined, isRefused: true };
    throw error;
  }
}

/** The reference for whatever reads JSON. */
export function parsedAsJson(text) {
  return parsed(
    () => JSON.parse(text),
    (error) => error instanceof SyntaxError,
  );
}
