/** What a column's name suggests about its part in a record. */
import { quote } from '../../errors.js';
import { invalid, quoteAll } from '../problems.js';

const usualNames = {
  id: /^(_?id|ids|[gu]?uid|pk)$/i,
  vector: /^[$_]?(vectors?|vecs?|embeddings?|embs?|embeds?|values|features)$/i,
  text: /^(texts?|contents?|page_?content|documents?|chunks?|chunk_?text|passages?|sentences?|body)$/i,
  metadata: /^(metadatas?|payload)$/i,
};
export type Role = keyof typeof usualNames;

export function isUsualName(name: string, role?: Role): boolean {
  if (role) return usualNames[role].test(name.trim());
  return Object.values(usualNames).some((pattern) => pattern.test(name.trim())) || isKeyName(name.trim());
}

/** Names such as `title_embedding`, which suggest vectors if the cells agree. */
export function isVectorName(name: string): boolean {
  return isUsualName(name, 'vector') || /emb|vec/i.test(name);
}

/** Names that often mark ids, but as often something that many rows share. */
export function isKeyName(name: string): boolean {
  return /^(key|word|token|term|docid)$|[_ -](uu)?id$/i.test(name) || /[a-z]I[dD]$/.test(name);
}

/** What pandas and R call the row labels that they write unasked. */
export function isIndexName(name: string): boolean {
  return /^(|Unnamed: 0(\.\d+)?|__index_level_0__)$/i.test(name);
}

/** The name that a flag means: the very one, or else the only one that differs just in letter case. */
export function pickNamed(file: string, names: string[], asked: string, flag: string): string {
  if (names.includes(asked)) return asked;
  const alike = names.filter((name) => name.toLowerCase() === asked.toLowerCase());
  if (alike.length === 1) return alike[0];
  throw invalid(file, `${flag} names ${quote(asked)}, but the file has ${quoteAll(names) || 'nothing'}.`);
}
