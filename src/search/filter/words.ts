// Tests of the words in one string. They say yes or no; ranking by words is the text index's job.

export const TOKENIZERS = ['word', 'whitespace', 'prefix'] as const;
export const WORD_RULES = ['all', 'any', 'phrase'] as const;

export interface WordTest {
  rule: (typeof WORD_RULES)[number];
  text: string;
  caseSensitive: boolean;
  /** Words are runs of letters and digits, or under `whitespace` of all but spaces. Under `prefix` their starts match. */
  tokenizer: (typeof TOKENIZERS)[number];
}

const LETTERS_AND_DIGITS = /[\p{Alphabetic}\p{N}]+/gu;
const ALL_BUT_SPACES = /\S+/g;

/** A test with no words in it matches nothing. */
export function wordMatcher({ rule, text, caseSensitive, tokenizer }: WordTest): (stored: string) => boolean {
  const folded = (string: string): string => (caseSensitive ? string : string.toLowerCase());
  const wordsOf = (string: string): string[] =>
    string.match(tokenizer === 'whitespace' ? ALL_BUT_SPACES : LETTERS_AND_DIGITS) ?? [];
  const fits = (word: string | undefined, wanted: string): boolean =>
    tokenizer === 'prefix' ? word?.startsWith(wanted) === true : word === wanted;
  const wanted = wordsOf(folded(text));
  const holds = (isFound: (word: string) => boolean): boolean =>
    rule === 'any' ? wanted.some(isFound) : wanted.length > 0 && wanted.every(isFound);
  return (stored) => {
    const searched = folded(stored);
    // Looking for substrings is far quicker than splitting, and rules out most strings.
    if (!holds((word) => searched.includes(word))) return false;
    const words = wordsOf(searched);
    if (rule !== 'phrase') return holds((one) => words.some((word) => fits(word, one)));
    return words.some((_, start) => wanted.every((one, offset) => fits(words[start + offset], one)));
  };
}
