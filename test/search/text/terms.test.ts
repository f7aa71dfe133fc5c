import { expect, test } from 'vitest';
import { LANGUAGES, loadLanguage } from '../../../src/search/text/languages.js';
import { piecesOf, termsOf, tokensOf } from '../../../src/search/text/terms.js';

async function termsIn(text, name = 'english') {
  const language = await loadLanguage(name);
  return [...piecesOf(text)].flatMap(tokensOf).flatMap((token) => termsOf(token, language).terms);
}

test('words are lowered and stemmed, and the commonest are left out', async () => {
  expect(await termsIn('The Runner’s dogs were RUNNING, and not well-known.')).toEqual(
    'runner dog run not well known'.split(' '),
  );
  expect(await termsIn('The dogs', 'none')).toEqual(['the', 'dogs']);
});

test.each([
  ['ERR_CONN_RESET', 'failed with net::ERR_CONN_RESET.', 'err_conn_reset'],
  ['ERR_CONN_RESET', 'throw errors.ERR_CONN_RESET;', 'err_conn_reset'],
  ['v2.4.1', 'Fixed in v2.4.1.', 'v2.4.1'],
  ['v2.4.1', 'onyx-2.4.1.tgz', '2.4.1'],
  ['getUserById', 'await api.getUserById(7)', 'getuserbyid'],
  ['--max-old-space-size', 'node --max-old-space-size=512', 'max-old-space-size'],
  ['sha-256', '(SHA-256)', 'sha-256'],
  ['cafe', 'Café', 'cafe'],
  ['café', 'cafe\u0301', 'cafe'],
  ['Lodz', 'Łódź', 'lodz'],
  ['STRASSE', 'Straße', 'strass'],
  ['οδος', 'ΟΔΌΣ', 'οδοσ'],
  ['file', 'ﬁle', 'file'],
  ['onyx', '使用ＯＮＹＸ搜索', 'onyx'],
  ['数据库', '这是一个向量数据库的例子', '数据'],
  ['東京', '私は東京に住んでいます', '東京'],
  ['ภาษา', 'ฉันเรียนภาษาไทย', 'ภาษา'],
  ['हिन्दी', 'मैं हिन्दी बोलता हूँ', 'हिन्दी'],
])('%s is found in %s', async (query, text, term) => {
  expect(await termsIn(query)).toContain(term);
  expect(await termsIn(text)).toContain(term);
});

test('marks that make another letter are kept', async () => {
  expect(await termsIn('мой', 'none')).not.toEqual(await termsIn('мои', 'none'));
});

const FORMS = {
  english: ['connections', 'connected'],
  danish: ['hestene', 'hest'],
  dutch: ['boeken', 'boek'],
  finnish: ['talossa', 'talosta'],
  french: ['développées', 'developper'],
  german: ['Häuser', 'Haus'],
  hungarian: ['házban', 'házak'],
  italian: ['parlando', 'parlare'],
  norwegian: ['hestene', 'hest'],
  portuguese: ['falando', 'falar'],
  romanian: ['copilului', 'copil'],
  russian: ['книгами', 'книга'],
  spanish: ['canciones', 'canción'],
  swedish: ['hästarna', 'häst'],
};

test.each(LANGUAGES.filter((name) => name !== 'none'))('%s joins two forms of a word', async (name) => {
  const [one, other] = await Promise.all(FORMS[name].map((form) => termsIn(form, name)));
  expect(one.some((term) => other.includes(term))).toBe(true);
});

test('a long text is cut between words, and one without any break is still cut', async () => {
  const words = Array.from({ length: 5000 }, (_, index) => `w${index}`);
  expect(await termsIn(words.join(' '))).toEqual(words);
  const unbroken = ` ${'x'.repeat(20_000)}`;
  expect([...piecesOf(unbroken)].join('')).toBe(unbroken);
  expect(Math.max(...Array.from(piecesOf(unbroken), ({ length }) => length))).toBeLessThanOrEqual(2048);
});
