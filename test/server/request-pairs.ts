import { line } from './test-server.js';

const user = (value: string) => ({ must: [{ key: 'user', match: { value } }] });
export const query = [0, 0];

/** Each route twice: the two requests differ only in what must stay hidden. */
export const pairs: Record<string, [string, string, object, object]> = {
  'upsert of old or new ids': [
    'PUT',
    '',
    { points: line(2) },
    { points: [70, 70].map((id) => ({ id, vector: query, payload: { long: 'x'.repeat(5000) } })) },
  ],
  'retrieve of present or absent ids': ['POST', '', { ids: [1, 2] }, { ids: [70, 70] }],
  'delete of present or absent ids': ['POST', '/delete', { points: [1, 2] }, { points: [70, 70] }],
  'delete of many or no matches': ['POST', '/delete', { filter: user('all') }, { filter: user('none') }],
  'payload of present or absent ids': [
    'POST',
    '/payload',
    { points: [1, 2], payload: { a: 1 } },
    { points: [70, 70], payload: {} },
  ],
  'payload deletion': [
    'POST',
    '/payload/delete',
    { points: [1], keys: ['user'] },
    { points: [70], keys: ['text', 'a'] },
  ],
  'scroll of many or no matches': ['POST', '/scroll', { limit: 3 }, { limit: 3, filter: user('none') }],
  'count of many or no matches': ['POST', '/count', {}, { filter: user('none') }],
  'query of many or no matches': [
    'POST',
    '/query',
    { query, offset: 2 },
    { query, offset: 2, filter: user('none'), score_threshold: 0 },
  ],
  'query by a present or absent id': ['POST', '/query', { query: 1 }, { query: 70 }],
  'an ignored field beside a present or absent id': ['POST', '/query', { query: 1, k: 1 }, { query: 70, k: 1 }],
  'payload keys set or removed': [
    'POST',
    '/payload',
    { points: [1], payload: { user: 'a' } },
    { points: [1], payload: { user: null } },
  ],
  'MMR of many or no matches': [
    'POST',
    '/query',
    { query: { nearest: query, mmr: {} } },
    { query: { nearest: query, mmr: { diversity: 1 } }, filter: user('none') },
  ],
};

const [all, none] = [{ filter: user('all') }, { filter: user('none') }];
export const words = (...indices: number[]) => ({ indices, values: indices.map(() => 1) });
const nothing = { must: { has_id: [] } };
const one = (id: number, vector: object = query) => ({ points: [{ id, vector }] });
const hybrid = (index: number) => [{ query }, { query: words(index), using: 'words' }];
const groups = { group_by: 'user', limit: 2, with_lookup: 'c', with_vector: true };
const pair = (id: number) => ({ target: id, context: [{ positive: id + 1, negative: id }], limit: 2 });
const textIn = (key: string) => ({ filter: { must: { key, match: { text: 'a' } } } });
const batchOf = (body: object) => ({ searches: [body, body] });

/** These need automatic filters, or the other vectors. */
export const morePairs: typeof pairs = {
  'upsert with or without vectors': ['PUT', '', one(1, { '': query, other: query, words: words(1, 2) }), one(70, {})],
  'insert of old or new ids': [
    'PUT',
    '',
    { ...one(1), update_mode: 'insert_only' },
    { ...one(70), update_mode: 'insert_only' },
  ],
  'update of old or new ids': [
    'PUT',
    '',
    { ...one(1), update_mode: 'update_only' },
    { ...one(70), update_mode: 'update_only' },
  ],
  'upsert whose condition holds or fails': [
    'PUT',
    '',
    { ...one(1), update_filter: {} },
    { ...one(1), update_filter: nothing },
  ],
  'vectors of old or new ids': ['PUT', '/vectors', one(1), one(70, { other: query })],
  'vectors whose condition holds or fails': [
    'PUT',
    '/vectors',
    { ...one(1), update_filter: {} },
    { ...one(1), update_filter: nothing },
  ],
  'vector deletion by id': [
    'POST',
    '/vectors/delete',
    { points: [1], vector: [''] },
    { points: [70], vector: ['other'] },
  ],
  'vector deletion by too many or no matches': [
    'POST',
    '/vectors/delete',
    { ...all, vector: [''] },
    { ...none, vector: [''] },
  ],
  'payload of too many or few matches': [
    'POST',
    '/payload',
    { ...all, payload: {} },
    { filter: { must: { has_id: [1] } }, payload: { a: 1 } },
  ],
  'nested or plain payload': [
    'POST',
    '/payload',
    { points: [1], payload: { a: 1 }, key: 'b[].c' },
    { points: [70], payload: {} },
  ],
  'overwritten payload': ['PUT', '/payload', { points: [1], payload: { a: 1 } }, { points: [70], payload: {} }],
  'cleared payload': ['POST', '/payload/clear', all, none],
  'a batch after a present or absent id': [
    'POST',
    '/batch',
    ...([1, 70].map((id) => ({ operations: [{ clear_payload: { points: [id] } }, { upsert: one(id) }] })) as [
      object,
      object,
    ]),
  ],
  'retrieve with vectors': ['POST', '', { ids: [1], with_vector: true }, { ids: [70], with_vector: true }],
  'scroll from the start or past the end': [
    'POST',
    '/scroll',
    { with_vector: true },
    { with_vector: true, offset: 70 },
  ],
  'scroll whose filter can or cannot be answered': [
    'POST',
    '/scroll',
    { with_vector: true, ...textIn('user') },
    { with_vector: true, ...textIn('long') },
  ],
  'scroll by a value': [
    'POST',
    '/scroll',
    { order_by: 'n' },
    { order_by: { key: 'n', direction: 'desc', start_from: -1 } },
  ],
  'facets of many values or none': ['POST', '/../facet', { key: 'n' }, { key: 'absent' }],
  'sparse query of common or unknown words': ['POST', '/query', hybrid(1)[1], hybrid(70)[1]],
  'fusion in the library': [
    'POST',
    '/query',
    { prefetch: hybrid(1), query: { fusion: 'rrf' } },
    { prefetch: hybrid(70), query: { fusion: 'dbsf' }, ...none },
  ],
  'fusion in the server': [
    'POST',
    '/query',
    { prefetch: hybrid(1), query: { rrf: { weights: [1, 2] } } },
    { prefetch: hybrid(70), query: { rrf: { weights: [0, 0] } }, ...none },
  ],
  'a prefetch ordered by another vector': [
    'POST',
    '/query',
    { prefetch: hybrid(1), query: 1, using: 'other' },
    { prefetch: hybrid(70), query: 70, using: 'other', ...none },
  ],
  'a prefetch whose filter can or cannot be answered': [
    'POST',
    '/query',
    { prefetch: { query }, query, using: 'other', ...textIn('user') },
    { prefetch: { query }, query, using: 'other', ...textIn('long') },
  ],
  'a random sample': ['POST', '/query', { query: { sample: 'random' } }, { query: { sample: 'random' }, ...none }],
  'groups of many or no matches': [
    'POST',
    '/query/groups',
    { query, ...groups, group_by: 'n' },
    { query, ...groups, ...none },
  ],
  'searches for groups': [
    'POST',
    '/search/groups',
    { vector: query, ...groups },
    { vector: query, ...groups, ...none },
  ],
  'recommended groups': ['POST', '/recommend/groups', { positive: [1], ...groups }, { positive: [70], ...groups }],
  'a search': ['POST', '/search', { vector: query, limit: 2 }, { vector: query, limit: 2, ...none }],
  'a batch of searches': [
    'POST',
    '/search/batch',
    batchOf({ vector: query, limit: 2 }),
    batchOf({ vector: query, limit: 2, ...none }),
  ],
  'a batch of queries': ['POST', '/query/batch', batchOf({ query: 1 }), batchOf({ query: 70 })],
  'a recommendation': [
    'POST',
    '/recommend',
    { positive: [1, 2], strategy: 'best_score', limit: 2 },
    { positive: [70, 70], strategy: 'sum_scores', limit: 2 },
  ],
  'a batch of recommendations': [
    'POST',
    '/recommend/batch',
    batchOf({ positive: [1, 2], limit: 2 }),
    batchOf({ positive: [70, 70], limit: 2 }),
  ],
  'a discovery': ['POST', '/discover', pair(1), pair(70)],
  'a batch of discoveries': ['POST', '/discover/batch', batchOf(pair(1)), batchOf(pair(70))],
};
