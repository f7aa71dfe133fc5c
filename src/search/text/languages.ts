/** The languages that have a stemmer, and `none` for words as they are written. */
export const LANGUAGES = [
  'english',
  'danish',
  'dutch',
  'finnish',
  'french',
  'german',
  'hungarian',
  'italian',
  'norwegian',
  'portuguese',
  'romanian',
  'russian',
  'spanish',
  'swedish',
  'none',
] as const;

export type LanguageName = (typeof LANGUAGES)[number];

export interface Language {
  stem(word: string): string;
  /** Words so common that they are not indexed. */
  stopWords: ReadonlySet<string>;
}

/** Articles, and the commonest prepositions, conjunctions and pronouns. Negations stay: "not found" is worth finding. */
const ENGLISH_STOP_WORDS =
  'a an the and or but if as at by for from in into of on to with is are was were be been it its that this these those their there they';

/**
 * A stemmer is loaded only when a collection uses it. Seals hold stems, so package.json fixes the English one's version,
 * and a change of any stemmer needs a new `CACHE_VERSION`.
 */
export async function loadLanguage(name: LanguageName): Promise<Language> {
  if (name === 'none') return { stem: (word) => word, stopWords: new Set() };
  // The others are Orama's, whose English one cuts "connection" to "connec", which then misses "connected".
  const library = name === 'english' ? 'stemmer' : `#stemmers/${name}`;
  const { stemmer } = (await import(library)) as { stemmer: Language['stem'] };
  return { stem: stemmer, stopWords: new Set(name === 'english' ? ENGLISH_STOP_WORDS.split(' ') : []) };
}
