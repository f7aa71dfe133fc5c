/**
 * Before `query`, Qdrant had a route for each kind of search. These turn their bodies into a query's.
 */

import { isObject } from '../json.js';
import { malformed } from '../refusal.js';
import type { QueryBody } from './read-query.js';

export interface OlderBody extends QueryBody {
  /** Qdrant's other spelling of `limit`. */
  top?: number;
  vector?: unknown;
  positive?: unknown;
  negative?: unknown;
  strategy?: unknown;
  target?: unknown;
  context?: unknown;
}

function withQuery(body: OlderBody, query: object): QueryBody {
  const limit = body.limit ?? body.top;
  if (limit == null) throw malformed('a search needs a `limit`.');
  return { ...body, prefetch: null, query, limit };
}

/** Its vector may carry its own name. */
function search(body: OlderBody): QueryBody {
  const { name, vector } = isObject(body.vector) ? body.vector : { name: '', vector: body.vector };
  if (typeof name !== 'string' || typeof vector !== 'object') {
    throw malformed('`vector` takes a list of numbers, or an object with `name` and `vector`.');
  }
  return { ...withQuery(body, { nearest: vector }), using: name, lookup_from: null };
}

function recommend(body: OlderBody): QueryBody {
  const { positive, negative, strategy } = body;
  return withQuery(body, { recommend: { positive, negative, strategy } });
}

function discover(body: OlderBody): QueryBody {
  const { target, context } = body;
  return withQuery(body, target == null ? { context } : { discover: { target, context } });
}

export const olderForms = { search, recommend, discover };
