import { OnyxError, quote } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import type { Catalog } from './catalog.js';
import type { Condition, OutlineTest } from './condition.js';
import { MOST_KEPT_STRING_BYTES } from './outlines/node-writer.js';

export function badFilter(message: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', `Bad filter: ${message}`);
}

const givenUp = new WeakSet<OutlineTest>();

export function isGivenUp(test: OutlineTest): boolean {
  return givenUp.has(test);
}

/**
 * A test of text met a string of which memory has only a hash, so there is no answer. That depends on what is stored,
 * and so the call must still make its usual requests, and throw this only afterwards.
 */
export class TextNotKept extends OnyxError {
  readonly #test: OutlineTest;

  constructor(field: string, test: OutlineTest) {
    super(
      'INVALID_ARGUMENT',
      `Bad filter: a record has a string of more than ${MOST_KEPT_STRING_BYTES} bytes in ${quote(field)}, whose text is ` +
        'not in memory. Add its path to autoFilter.text with configure.',
    );
    this.#test = test;
  }

  /** From now on the test matches nothing, so that its call can be run again for the sake of its requests. */
  giveUp(): void {
    givenUp.add(this.#test);
  }
}

/** Runs a read that filters before its first request. If a filter has no answer, the read still runs to its end before the refusal. */
export async function refusingLate<Result>(task: () => Promise<Result>): Promise<Result> {
  try {
    return await task();
  } catch (error) {
    if (!(error instanceof TextNotKept)) throw error;
    error.giveUp();
    await refusingLate(task);
    throw error;
  }
}

/** For a write, which goes on as if nothing matched, and throws the refusal afterwards. */
export async function matchingOrRefusal(
  catalog: Catalog,
  condition: Condition,
): Promise<{ matches: Bitset; refusal?: OnyxError }> {
  try {
    return { matches: await catalog.matching(condition) };
  } catch (error) {
    if (error instanceof TextNotKept) return { matches: new Bitset(catalog.live.size), refusal: error };
    throw error;
  }
}
