/**
 * Qdrant's JSON Web Tokens. Whoever has the API key signs them, with HS256, and their claims say what they grant.
 */

import { errors, jwtVerify } from 'jose';
import type { ServedCollections } from '../collections/served-collections.js';
import { isObject } from '../json.js';
import { readFilter } from '../qdrant/filter.js';
import { Refusal, toRefusal } from '../refusal.js';
import { Grant, type Level } from './grant.js';

const globalLevels = new Map<unknown, Level>([
  ['r', 'read'],
  ['m', 'manage'],
]);

const collectionLevels = new Map<unknown, Level>([
  ['r', 'read'],
  ['prw', 'write'],
  ['rw', 'index'],
]);

function badClaim(message: string): Refusal {
  return new Refusal('forbidden', `Forbidden: the token's ${message}`);
}

/** A limit that is not understood, such as the `payload` of older versions, must not be passed over. */
function readEntry(entry: unknown): [string, Level] {
  const { collection, access, ...others } = isObject(entry) ? entry : ({} as Record<string, unknown>);
  const level = collectionLevels.get(access);
  if (typeof collection === 'string' && level && Object.values(others).every((value) => value === null))
    return [collection, level];
  throw badClaim('`access` takes a `collection` and an `access` of r, prw or rw in each entry, and nothing else.');
}

/** As in Qdrant, a token that says nothing of access has all of it. */
function readAccess(access: unknown = 'm'): Grant {
  const level = globalLevels.get(access);
  if (level) return new Grant(level);
  if (!Array.isArray(access)) throw badClaim('`access` must be r, m or a list of collections.');
  const byName = new Map(access.map(readEntry));
  if (byName.size < access.length) throw badClaim('`access` names a collection twice.');
  return new Grant(byName);
}

/** The token holds only while some point has these values, so deleting that point revokes it. */
async function checkValueExists(claim: unknown, collections: ServedCollections): Promise<void> {
  const { collection, matches } = isObject(claim) ? claim : ({} as Record<string, unknown>);
  if (typeof collection !== 'string' || !Array.isArray(matches) || !matches.every(isObject)) {
    throw badClaim('`value_exists` takes a `collection` and a list of `matches`.');
  }
  try {
    const served = await collections.get(collection);
    const must = matches.map(({ key, value }) => ({ key, match: { value } }));
    if ((await served.collection.count(readFilter({ must }, served))) > 0) return;
  } catch (error) {
    if (toRefusal(error).status >= 500) throw error;
  }
  throw new Refusal('revoked', 'Invalid JWT: no point has the values of its `value_exists`.');
}

export async function grantOfToken(token: string, apiKey: string, collections: ServedCollections): Promise<Grant> {
  const { payload } = await jwtVerify(token, Buffer.from(apiKey), { algorithms: ['HS256'] }).catch((error) => {
    if (error instanceof errors.JWTExpired) throw badClaim('time has run out (ExpiredSignature).');
    throw new Refusal('unauthorized', 'Invalid API key or JWT.');
  });
  const grant = readAccess(payload.access);
  if (payload.value_exists != null) await checkValueExists(payload.value_exists, collections);
  return grant;
}
