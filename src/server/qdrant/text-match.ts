/**
 * Qdrant's `match` of text. A field with a text index is matched by its words, and any other by a part of its string.
 */

import { isObject } from '../json.js';
import { malformed, refuseFeatures, unsupported } from '../refusal.js';

export const textMatches = ['text', 'text_any', 'phrase'];

/** The options of a text index that change what matches. */
export interface TextOptions {
  tokenizer: 'word' | 'whitespace' | 'prefix';
  caseSensitive: boolean;
  shortest?: number;
  longest?: number;
}

const modes: Record<string, string> = { text: 'all', text_any: 'any', phrase: 'phrase' };
const longestText = 65_536;
const noValue = { $in: [] };

export function readTextOptions(schema: unknown): TextOptions {
  const given = isObject(schema) ? schema : {};
  refuseFeatures({ ...given, ascii_folding: given.ascii_folding || null }, ['stopwords', 'stemmer', 'ascii_folding']);
  const tokenizer = given.tokenizer ?? 'word';
  if (tokenizer !== 'word' && tokenizer !== 'whitespace' && tokenizer !== 'prefix') {
    throw unsupported('this `tokenizer`', 'Use word, whitespace or prefix.');
  }
  const [shortest, longest] = [given.min_token_len ?? undefined, given.max_token_len ?? undefined].map((length) => {
    if (length === undefined || (Number.isSafeInteger(length) && (length as number) >= 0)) return length as number;
    throw malformed('`min_token_len` and `max_token_len` must be whole numbers.');
  });
  return { tokenizer, caseSensitive: given.lowercase === false, shortest, longest };
}

/** Qdrant leaves out of a query the words that its index would have left out. */
function indexedWords(text: string, { tokenizer, shortest = 0, longest = longestText }: TextOptions): string[] {
  const words = (text.match(tokenizer === 'whitespace' ? /\S+/g : /[\p{L}\p{N}\p{M}]+/gu) ?? []).map((word) => [
    ...word,
  ]);
  const cut = tokenizer === 'prefix' ? words.map((letters) => letters.slice(0, longest)) : words;
  return cut.filter(({ length }) => length >= shortest && length <= longest).map((letters) => letters.join(''));
}

/** The library's test of a field. */
export function readTextMatch(kind: string, text: unknown, options: TextOptions | undefined): object {
  if (typeof text !== 'string' || text.length > longestText) {
    throw malformed(`\`${kind}\` takes a string of at most ${longestText} characters.`);
  }
  if (options === undefined) {
    if (kind !== 'text_any') return { $contains: text };
    const words = text.match(/\S+/g);
    return words ? { $contains: words } : noValue;
  }
  const { tokenizer, caseSensitive } = options;
  const words = indexedWords(text, options);
  if (words.length === 0) return noValue;
  // Stored texts keep their short words, so a phrase must too.
  return { $words: { [modes[kind]]: kind === 'phrase' ? text : words.join(' '), tokenizer, caseSensitive } };
}
