import { OnyxError, quote } from '../../errors.js';
import { Bitset } from '../../slots/bitset.js';
import type { Catalog } from './catalog.js';
import type { Condition } from './condition.js';
import { MOST_KEPT_STRING_BYTES } from './outlines/node-writer.js';

export function badFilter(message: string): OnyxError {
  return new OnyxError('INVALID_ARGUMENT', `Bad filter: ${message}`);
}

/**
 * A test of text met a string of which memory has only a hash, so there is no answer. That depends on what is stored,
 * and so the call must still make its usual requests, and throw this only afterwards.
 */
export class TextNotKept extends OnyxError {
  constructor(field: string) {
    super(
      'INVALID_ARGUMENT',
      `Bad filter: a record has a string of more than ${MOST_KEPT_STRING_BYTES} bytes in ${quote(field)}, whose text is ` +
        'not in memory. Add its path to autoFilter.text with configure.',
    );
  }
}

/** For a call that makes requests. It goes on as if nothing matched, and throws the refusal after the last of them. */
export async function matchingOrRefusal(
  catalog: Catalog,
  condition: Condition | undefined,
): Promise<{ matches: Bitset; refusal?: OnyxError }> {
  try {
    return { matches: await catalog.matching(condition) };
  } catch (error) {
    if (error instanceof TextNotKept) return { matches: new Bitset(catalog.live.size), refusal: error };
    throw error;
  }
}
