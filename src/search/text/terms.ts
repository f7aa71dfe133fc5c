// Turns text into the terms that are indexed and looked up. Records and queries go through the same three steps:
//
// 1. `piecesOf` cuts a text into pieces that are quick to work through.
// 2. `tokensOf` finds runs of letters and digits, with the marks that join them in names: `net_error.v2`.
// 3. `termsOf` gives a token's words, stemmed, and also whole the compounds that someone might search for exactly.
import type { Language } from './languages.js';

export const PIECE_LENGTH = 2048;
/** A longer run is a hash or an encoding, which no stemmer should spend time on. */
const LONGEST_STEMMED = 40;

const WORD = '[\\p{L}\\p{N}\\p{M}]+';
const WORDS = new RegExp(`${WORD}(?:'${WORD})*`, 'gu');
const TOKENS = new RegExp(`${WORD}(?:(?:_+|[.'’-])${WORD})*`, 'gu');
const BREAK = /[\s。，、；！？]/u;
const PLAIN = /^[a-z0-9]+$/;
const VERSIONS = /(?<!\d)\d+(?:\.\d+)+/g;
/** Scripts that put no spaces between words. The last two are the marks that lengthen and repeat in Japanese. */
const UNSPACED = /([\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー々]+)/u;
const LONG_HAN_WORD = /^\p{sc=Han}{3,}$/u;
/** In other scripts, a mark makes another letter. */
const ACCENTS = /(?<=[\p{sc=Latin}\p{sc=Greek}])\p{M}+/gu;
/** Letters that Unicode does not take apart, and how people type them on a keyboard that lacks them. */
const SPELLED_OUT: Record<string, string> = {
  ß: 'ss',
  æ: 'ae',
  œ: 'oe',
  ø: 'o',
  ł: 'l',
  đ: 'd',
  ı: 'i',
  ς: 'σ',
  ё: 'е',
};
const TO_SPELL_OUT = new RegExp(`[${Object.keys(SPELLED_OUT).join('')}]`, 'g');

export interface Terms {
  terms: string[];
  /** What the token adds to its text's length. A second way to find the same word adds nothing. */
  length: number;
}

/** Cuts between words, unless a whole piece has no place for that. */
export function* piecesOf(text: string): Generator<string, void> {
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = start + PIECE_LENGTH;
    while (end < text.length && end > start && !BREAK.test(text[end])) end--;
    if (end === start) end += PIECE_LENGTH;
    yield text.slice(start, end);
  }
}

export function tokensOf(piece: string): string[] {
  return piece.match(TOKENS) ?? [];
}

function withoutAccents(word: string): string {
  if (PLAIN.test(word)) return word;
  const bare = word.normalize('NFD').replace(ACCENTS, '').normalize('NFC');
  return bare.replace(TO_SPELL_OUT, (letter) => SPELLED_OUT[letter]);
}

function addWord(word: string, { stem, stopWords }: Language, found: Terms): void {
  if (stopWords.has(word)) return;
  const bare = withoutAccents(word);
  found.length++;
  if (word.length > LONGEST_STEMMED) {
    found.terms.push(bare);
    return;
  }
  // A stemmer needs the accents to know an ending, but a query may come without them. So both stems are terms.
  const bareStem = stem(bare);
  const accentedStem = bare === word ? bareStem : withoutAccents(stem(word));
  found.terms.push(bareStem);
  if (accentedStem !== bareStem) found.terms.push(accentedStem);
}

/** Such as `err_conn_reset`, `os.path`, `2.4.1`, `sha-256` and `x-request-id`, but not `well-known`. */
function compoundsIn(token: string): Set<string> {
  const snakes = token.split(/[.'-]/).filter((part) => part.includes('_'));
  const dotted = token.split(/['-]/).filter((part) => part.includes('.'));
  const dashed = token.split(/[.']/).filter((part) => part.split('-').length > (/\d/.test(part) ? 1 : 2));
  return new Set([...snakes, ...dotted, ...dashed, ...(token.match(VERSIONS) ?? [])]);
}

function addSpaced(token: string, language: Language, found: Terms): void {
  for (const word of token.match(WORDS) ?? []) {
    for (const part of word.replace(/'s$/, '').split("'")) addWord(part, language, found);
  }
  for (const compound of compoundsIn(token)) found.terms.push(withoutAccents(compound));
}

let segmenter: Intl.Segmenter | undefined;

/** The segmenter has a dictionary, but is thirty times slower than a regular expression, so it gets only these scripts. */
function addUnspaced(run: string, found: Terms): void {
  segmenter ??= new Intl.Segmenter('und', { granularity: 'word' });
  for (const { segment } of segmenter.segment(run)) {
    found.terms.push(segment);
    found.length++;
    // A long Chinese word is made of shorter ones, which people search for too.
    const characters = LONG_HAN_WORD.test(segment) ? [...segment] : [];
    for (let index = 1; index < characters.length; index++) found.terms.push(characters[index - 1] + characters[index]);
  }
}

export function termsOf(token: string, language: Language): Terms {
  const found: Terms = { terms: [], length: 0 };
  const lowered = token.toLowerCase();
  if (PLAIN.test(lowered)) {
    addWord(lowered, language, found);
    return found;
  }
  // The split puts the unspaced runs at the odd places.
  const parts = token.normalize('NFKC').toLowerCase().replaceAll('’', "'").split(UNSPACED);
  for (const [place, part] of parts.entries()) {
    if (place % 2 === 1) addUnspaced(part, found);
    else addSpaced(part, language, found);
  }
  return found;
}
