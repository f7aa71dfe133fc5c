import { quote } from '../../errors.js';
import { isPlainObject } from '../../search/filter/condition.js';
import { LANGUAGES } from '../../search/text/languages.js';
import { TEXT_FIELD, type TermSettings } from '../../search/text/term-indexes.js';
import { flag, invalid, listOf, oneOf, optionsOf, wholeNumber } from '../api/arguments.js';
import { limits } from '../api/limits.js';
import type { CollectionSettings, TextIndexSettings } from '../api/types.js';
import { checkSparseName } from './sparse.js';

function checkField(field: unknown): string {
  const isPath = typeof field === 'string' && !field.startsWith('$') && !field.split('.').includes('');
  if (field === TEXT_FIELD || (isPath && field.length <= limits.nameBytes)) return field as string;
  throw invalid(
    `${quote(field)} cannot be among textIndex.fields. Name a metadata field, or ${TEXT_FIELD} for the text.`,
  );
}

function checkTextIndex(given: true | TextIndexSettings): TermSettings['textIndex'] {
  if (given !== true && !isPlainObject(given)) {
    throw invalid(`textIndex must be true, or an object such as { language: "german" }, but is ${quote(given)}.`);
  }
  const options: TextIndexSettings = given === true ? {} : given;
  const { language = 'english', fields = [TEXT_FIELD] } = optionsOf(options, ['language', 'fields'], 'textIndex');
  wholeNumber(listOf(fields, 'textIndex.fields').length, 'The number of textIndex.fields', limits.filterFields);
  return {
    language: oneOf(language, LANGUAGES, 'textIndex.language'),
    fields: [...new Set(Array.from(fields, checkField))],
  };
}

function checkSparseVectors(given: NonNullable<CollectionSettings['sparseVectors']>): TermSettings['sparseVectors'] {
  if (!isPlainObject(given)) {
    throw invalid(`sparseVectors must be an object such as { words: { idf: true } }, but is ${quote(given)}.`);
  }
  const entries = Object.entries(given).map(([name, options]) => {
    const { idf } = optionsOf(options, ['idf'], `the sparse vector ${quote(name)}`);
    return [checkSparseName(name), { idf: flag(idf, 'idf', false) }] as const;
  });
  wholeNumber(entries.length, 'The number of sparseVectors', limits.sparseVectors, 0);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** What is not in use is left out, so that a collection without it is described as it always was. */
export function checkTermSettings(given: CollectionSettings): TermSettings {
  const wanted = given.textIndex ?? false;
  const textIndex = wanted === false ? undefined : checkTextIndex(wanted);
  const sparseVectors = checkSparseVectors(given.sparseVectors ?? {});
  return { ...(textIndex && { textIndex }), ...(sparseVectors && { sparseVectors }) };
}
